"""Reads, and what frees space, on a real read-only disk and a real full one."""

import subprocess
import sys

import pytest

from tests.chaos import unwritable_home


def test_reads_and_erasure_keep_working(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", unwritable_home.__name__, tmp_path], capture_output=True, text=True
    )
    if done.returncode == unwritable_home.CANNOT_MOUNT:
        pytest.skip("no tmpfs can be mounted here")
    assert done.returncode == 0, done.stderr
