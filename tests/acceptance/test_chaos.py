"""A short chaos run passes, and its checks notice what is lost, doubled or damaged."""

import subprocess
import sys
from pathlib import Path

import pytest

from afterturn.pipeline.client.envelope import seal
from afterturn.testing import ScriptedModel
from tests.chaos import outcome, workload
from tests.inline import drain
from tests.rig import need_redis


@pytest.mark.timeout(400)
def test_nothing_is_lost_or_applied_twice_under_faults():
    need_redis()
    command = [sys.executable, "-m", "tests.chaos", "--events", "120", "--stores", "2", "--faults", "10"]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True) as run:
        try:
            report, _ = run.communicate()
        finally:
            run.terminate()  # Unlike a kill, this lets it end what it started.
    assert run.returncode == 0, report
    assert "\n10 faults:" in report


@pytest.fixture
def departures(client, monkeypatch):
    events = workload.events(seed=1, count=12, stores=1)
    with ScriptedModel(workload.script) as model:
        for name, value in model.environment().items():
            monkeypatch.setenv(name, value)
        client.put([seal(event, "") for event in events])
        drain()
    expected = {"store-0": outcome.active(client, "store-0")}
    return lambda: " ".join(outcome.departures(client, events, expected))


def test_the_checks_notice_harm(client, home, departures):
    assert departures() == ""
    store = client.store("store-0")
    store.forget(store.list()[0].id)
    assert "1 active memories missing" in departures()
    trace = min((home / "stores/store-0/sources").iterdir())
    first, *rest = trace.read_text().splitlines(keepends=True)
    trace.write_text("".join([first, first, *rest]))
    assert "1 messages too many" in departures()
    trace.write_text("".join(rest))
    assert "1 messages missing" in departures()
    assert "damage" in departures()
