"""The rig starts a host in its test's network namespace, or not at all. `touch` stands in for the host."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.hosts.rig import Desk, loopback_only


@pytest.fixture
def desk(tmp_path, home, monkeypatch):
    desk = Desk(tmp_path, home)
    desk.script("hosts/mock/program", '#!/bin/sh\ntouch "$1"\n')
    monkeypatch.setattr("tests.hosts.rig._HOSTS", desk.home / "hosts")
    return desk


@pytest.fixture
def older_thread():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        yield pool


def test_a_test_outside_the_namespace_is_given_no_host(desk):
    with pytest.raises(AssertionError, match="loopback_only"):
        desk.host("mock", "program")


@loopback_only
def test_a_thread_outside_the_namespace_cannot_start_a_host(desk, older_thread):
    program = desk.host("mock", "program")
    desk.run(program, "from inside")
    outside = older_thread.submit(subprocess.run, [program, "outside"], cwd=desk.project, capture_output=True)
    assert outside.result().returncode == 1 and b"network namespace" in outside.result().stderr
    assert [path.name for path in desk.project.iterdir()] == ["from inside"]
