"""Pipelines restart what dies or stalls, share a home, and leave no process behind."""

import json
import signal
import threading

import pytest

from afterturn.contracts.jobs import Stage
from afterturn.testing import default_script
from tests.rig import alive, need_redis, turn, until


def test_up_replaces_what_is_killed_or_paused(rig, impatient):
    need_redis()
    rig.up()
    for number, sent in enumerate([signal.SIGKILL, signal.SIGSTOP], 1):
        until(lambda: rig.client.status().up)
        roles = rig.roles()
        child = until(roles["validate"].children)[0]
        victims = [roles["intake"], roles["reconciler"], roles["broker"], child]
        for victim in victims:
            victim.send_signal(sent)
        until(lambda victims=victims: not any(map(alive, victims)))
        rig.hook(turn(f"I have {number} cats."))
        assert rig.settle().done == number


def test_up_replaces_an_idle_pool_child_that_is_paused(rig, impatient):
    rig.up()
    rig.hook(turn("I live in Oslo."))
    rig.settle()
    worker = rig.roles()["extract"]
    paused = worker.children()[0]
    paused.suspend()
    until(lambda: not alive(paused), 20)
    assert alive(worker)


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL], ids=lambda sent: sent.name)
def test_up_leaves_no_process_behind(rig, sent):
    up = rig.up()
    rig.hook(turn("I live in Oslo."))
    rig.settle()
    started = up.children(recursive=True)
    assert len(started) >= 10
    up.send_signal(sent)
    assert up.wait(60) == (-sent if sent == signal.SIGKILL else 0)
    until(lambda: not any(map(alive, started)), 10)
    assert not rig.processes()


def gate(model):
    """Holds the model's answers back until the event that is returned is set."""
    opened = threading.Event()
    model.script = lambda request: opened.wait(60) and default_script(request)
    return opened


def test_up_lets_a_running_job_finish_on_sigterm(rig, model):
    opened = gate(model)
    up = rig.up()
    rig.hook(turn("I live in Oslo."))
    until(lambda: model.requests)
    up.terminate()
    until(lambda: "reconciler" not in rig.roles())
    opened.set()
    assert up.wait(60) == 0
    assert [(job.state, job.attempts) for job in rig.jobs("stage = 'extract'")] == [("done", 1)]
    assert not rig.processes()


def test_two_commands_share_one_pipeline(rig, model, tmp_path):
    opened = gate(model)
    for name in "ab":
        (tmp_path / f"{name}.jsonl").write_text(json.dumps(turn("I live in Oslo.", store=name)))
    commands = [rig.start("ingest", str(tmp_path / f"{name}.jsonl")) for name in "ab"]
    until(lambda: len(model.requests) == 2)
    assert len(rig.client.status().workers) == len(Stage)
    opened.set()
    assert [command.wait(60) for command in commands] == [0, 0]
    assert rig.client.status().events.done == 2
    assert not rig.processes()


def test_up_takes_over_from_a_commands_pipeline(rig, model):
    opened = gate(model)
    rig.hook(turn("I live in Oslo."))
    command = rig.start("wait")
    until(lambda: model.requests)
    first = rig.roles()["reconciler"]
    up = rig.start("up")
    until(lambda: not alive(first))
    opened.set()
    assert command.wait(60) == 0
    assert rig.texts() == ["I live in Oslo."]
    assert {job.attempts for job in rig.jobs()} == {1}
    until(lambda: rig.client.status().up and set(rig.processes()) == {up, *up.children(recursive=True)})
