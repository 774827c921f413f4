"""A short chaos run on three nodes passes."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.postgres import program
from tests.rig import need_redis


@pytest.mark.one_machine  # It starts its own servers.
@pytest.mark.timeout(400)
def test_nothing_acknowledged_is_lost_or_applied_twice_under_each_kind_of_fault():
    need_redis()
    program("postgres")
    command = [
        sys.executable,
        "-m",
        "tests.chaos.cluster",
        "--events",
        "56",
        "--stores",
        "7",
        "--faults",
        "7",
    ]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True) as run:
        try:
            report, _ = run.communicate()
        finally:
            run.terminate()  # Unlike a kill, this lets it end what it started.
    assert run.returncode == 0, report
    assert "\n7 faults:" in report
