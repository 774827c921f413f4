"""Pipelines restart what dies or stalls, share a home, and leave no process behind."""

import json
import signal
import subprocess
import sys
import threading

import pytest

from afterturn.contracts.jobs import MEMORY_STAGES
from afterturn.testing import default_script
from tests.rig import alive, need_redis, turn, until


def test_up_replaces_what_is_killed_or_paused(rig, impatient):
    need_redis()
    rig.up()
    rig.hook(turn("I live in Oslo."))  # A pool has no process before its first batch.
    rig.settle()
    for number, sent in enumerate([signal.SIGKILL, signal.SIGSTOP], 2):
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


SLOW_STARTS = """
import signal, time
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.home.settings import load_settings
from afterturn.workers.broker.transport import choose_broker
from afterturn.workers.supervision.roles import Role
from afterturn.workers.supervision.supervisor import Supervisor

settings = load_settings()

def serve(name, beat):
    (settings.home / name).touch()
    while True:
        beat()
        time.sleep(0.1)

def importing(beat):
    time.sleep(4.5)
    serve("importing", beat)

def leaving_work(beat):
    for _ in range(45):
        beat()
        ProcessRegistry(settings.home).stall_mark("leaving_work").touch()
        time.sleep(0.1)
    serve("leaving_work", beat)

def paused(beat):
    signal.raise_signal(signal.SIGSTOP)

def hung(beat):
    beat()
    time.sleep(600)

roles = [Role(body.__name__, body) for body in (importing, leaving_work, paused, hung)]
Supervisor(settings, choose_broker(settings), roles).run()
"""


def test_a_role_that_is_slow_to_start_is_told_from_one_that_stalls(rig):
    def starts(role):
        return sum(
            " started " in line and f"role={role}" in line for line in rig.log.read_text().splitlines()
        )

    environment = rig.environment | {"AFTERTURN_STALL_SECONDS": "2", "NO_COLOR": "1"}
    with rig.log.open("ab") as log:
        supervisor = subprocess.Popen([sys.executable, "-uc", SLOW_STARTS], env=environment, stdout=log)
    try:
        until(lambda: (rig.home / "importing").exists() and (rig.home / "leaving_work").exists())
        until(lambda: starts("paused") > 1 and starts("hung") > 1)
    finally:
        supervisor.terminate()
        supervisor.wait()
    assert starts("importing") == 1
    assert starts("leaving_work") > 1


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL], ids=lambda sent: sent.name)
def test_up_leaves_no_process_behind(rig, sent, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("temporary")
    rig.environment["TMPDIR"] = str(temporary)
    up = rig.up()
    rig.hook(turn("I live in Oslo."))
    rig.settle()
    started = up.children(recursive=True)
    assert len(started) >= 10
    up.send_signal(sent)
    assert up.wait(60) == (-sent if sent == signal.SIGKILL else 0)
    until(lambda: not any(map(alive, started)), 10)
    assert not rig.processes()
    assert not list(temporary.iterdir())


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
    # A cluster's node also runs the webhooks' worker, whether or not there are any.
    stages = [worker.stage for worker in rig.client.status().workers if worker.stage != "deliver"]
    assert sorted(stages) == sorted(MEMORY_STAGES)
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
