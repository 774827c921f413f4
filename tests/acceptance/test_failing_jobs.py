"""A job that fails ends where an operator sees it, and takes no other job with it."""

import signal

import psutil
import pytest

from afterturn.testing import Hang, Raw, default_script
from tests.rig import turn, until


def caller(rig, request):
    """The pool child that sent a request to the model."""
    for child in rig.roles()["extract"].children():
        try:
            if any(link.laddr.port == request.client_port for link in child.net_connections("tcp")):
                return child
        except psutil.NoSuchProcess:
            continue
    raise LookupError("no pool child has that connection")


def mentions(request, word):
    return any(word in line.text for line in request.new_lines)


def test_a_job_whose_worker_is_killed_or_paused_mid_call_is_committed_once(rig, model, impatient):
    model.script = lambda request: Hang() if len(model.requests) <= 2 else default_script(request)
    rig.up()
    rig.hook(turn("I live in Oslo."))
    until(lambda: model.requests)
    rig.roles()["extract"].kill()
    until(lambda: len(model.requests) == 2)
    caller(rig, model.requests[1]).send_signal(signal.SIGSTOP)
    assert rig.settle().done == 1
    assert [len(memory.sources) for memory in rig.store.list(all=True)] == [1]
    assert [commit.stage for commit in rig.store.log(all=True)] == ["validate", "intake"]
    assert [job.attempts for job in rig.jobs("stage = 'extract'")] == [3]


@pytest.mark.both_backends
def test_a_job_that_always_kills_its_worker_is_dead_lettered_and_can_be_revived(rig, model):
    def script(request):
        if mentions(request, "hemlock"):
            caller(rig, request).kill()
        return default_script(request)

    model.script = script
    rig.environment["AFTERTURN_MAX_ATTEMPTS"] = "2"
    rig.hook(
        turn("I live in Oslo."), turn("I grow hemlock."), turn("I use Neovim."), turn("I own a cat.", "t")
    )
    rig.up()
    events = rig.settle()
    assert (events.done, events.dead) == (3, 1)
    assert rig.texts() == ["I live in Oslo.", "I own a cat.", "I use Neovim."]
    [dead] = rig.json("dead", "list")
    assert (dead["stage"], dead["attempts"]) == ("extract", 2)
    assert "worker died" in dead["reason"]
    log = rig.log.read_text()
    assert "hemlock" not in log
    assert [line for line in log.splitlines() if not line.startswith("{")] == []

    model.script = default_script
    rig.run("dead", "retry")
    assert rig.client.status().events.done == 4
    assert "I grow hemlock." in rig.texts()


def test_a_job_that_hangs_is_stopped_and_costs_the_job_beside_it_one_attempt(rig, model):
    def script(request):
        # The first two calls share a process, and are both in flight when it is killed.
        return Hang() if mentions(request, "hemlock") or len(model.requests) <= 2 else default_script(request)

    model.script = script
    rig.environment |= {
        "AFTERTURN_MODEL_CONCURRENCY": "8",
        "AFTERTURN_MAX_ATTEMPTS": "2",
        "AFTERTURN_JOB_SECONDS": "5",
    }
    rig.hook(turn("I grow hemlock.", "a"), turn("I live in Oslo.", "b"))
    rig.up()
    until(lambda: len(model.requests) == 2)
    assert caller(rig, model.requests[0]) == caller(rig, model.requests[1])
    events = rig.settle()
    assert (events.done, events.dead) == (1, 1)
    assert rig.texts() == ["I live in Oslo."]
    assert [job.attempts for job in rig.jobs("stage = 'extract'")] == [2, 2]


def test_an_empty_body_is_not_taken_for_nothing_to_remember(rig, model):
    model.script = lambda request: Raw(200, "") if mentions(request, "Oslo") else {"memories": []}
    rig.environment["AFTERTURN_MAX_ATTEMPTS"] = "2"
    rig.hook(turn("I live in Oslo.", "a"), turn("What is the capital of Peru?", "b"))
    status = rig.json("wait")
    assert status["jobs"]["extract"] == {"dead": 1, "skipped": 1}
    assert [job.reason for job in rig.jobs("state = 'skipped'")] == ["nothing to remember"]
    assert "empty" in rig.jobs("state = 'dead'")[0].reason
    assert "Oslo" not in (rig.home / "logs/pipeline.log").read_text()


def test_an_outage_uses_no_attempts_and_drains_by_itself(rig, model):
    model.script = lambda _: Raw(503, headers={"Retry-After": "0"})
    rig.environment["AFTERTURN_MAX_ATTEMPTS"] = "1"
    rig.hook(turn("I live in Oslo.", "a"), turn("I use Neovim.", "b"))
    rig.up()
    until(lambda: rig.log.read_text().count("job failed") >= 3)
    assert "503" in str(rig.client.status().problems)
    model.script = default_script
    assert rig.settle().done == 2
    assert {job.attempts for job in rig.jobs("stage = 'extract'")} == {1}
