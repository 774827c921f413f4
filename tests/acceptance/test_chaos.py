"""A short chaos run passes, and its checks notice what is lost, doubled or damaged."""

import subprocess
import sys
from pathlib import Path

import pytest

from afterturn.pipeline.events.envelope import seal
from afterturn.testing import ScriptedModel
from tests.chaos import outcome, workload
from tests.chaos.probes import Probes, untested
from tests.inline import drain
from tests.rig import need_redis


@pytest.mark.timeout(400)
def test_nothing_is_lost_or_applied_twice_under_faults():
    need_redis()
    command = [sys.executable, "-m", "tests.chaos", "--events", "120", "--stores", "2", "--faults", "14"]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True) as run:
        try:
            report, _ = run.communicate()
        finally:
            run.terminate()  # Unlike a kill, this lets it end what it started.
    assert run.returncode == 0, report
    assert "\n14 faults:" in report
    if "The home is on a tmpfs" not in report:
        pytest.skip("no tmpfs can be mounted here, so a full disk was not among the faults")


@pytest.fixture
def departures(client, monkeypatch):
    (events,) = workload.waves(seed=1, count=12, stores=1, number=1)
    with ScriptedModel(workload.script) as model:
        for name, value in model.environment().items():
            monkeypatch.setenv(name, value)
        client.put([seal(event, "") for event in events])
        workload.ask(client, "store-0")
        drain()
    expected = {"store-0": outcome.held(client, "store-0")}
    return lambda: " ".join(outcome.departures(client, events, expected))


def test_the_checks_notice_harm(client, home, departures):
    assert departures() == ""
    store = client.store("store-0")
    store.forget(store.list()[0].id)
    assert "1 active memories missing" in departures()
    (skill,) = store.skills.list()
    store.skills.rollback(skill.name)
    assert "1 skills missing" in departures()
    trace = min((home / "stores/store-0/sources").iterdir())
    first, *rest = trace.read_text().splitlines(keepends=True)
    trace.write_text("".join([first, first, *rest]))
    assert "1 messages too many" in departures()
    trace.write_text("".join(rest))
    assert "1 messages missing" in departures()
    assert "damage" in departures()


def test_a_stage_that_faults_did_not_reach_fails_the_run(tmp_path):
    probes = Probes(tmp_path)
    for stage in ("intake", "extract", "validate"):
        probes.note(stage, "a", "ran")
        probes.note(stage, "a", "wrote")
    for what in ("ran", "ended"):
        probes.note("evolve", "b", what)
    probes.note_last_fault()
    for what in ("ran", "wrote"):
        probes.note("dream", "c", what)
    assert [failure.partition(" while")[0] for failure in untested(probes.tally())] == [
        "no evolve batch wrote",
        "no evolve batch got interrupted",
        "no dream batch ran",
        "no dream batch wrote",
        "no dream batch got interrupted",
    ]
