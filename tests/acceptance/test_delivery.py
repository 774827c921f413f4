"""An accepted event is applied once, whatever happens to the workers and the broker."""

import itertools
import json
import signal
from contextlib import suppress

import psutil
import pytest

from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.ledger.accepted import accepted_events
from tests.inline import user
from tests.rig import kill, turn, until

PNPM = "Our package manager is pnpm."


def test_each_broker_carries_an_event_to_recall(rig, broker):
    rig.hook(turn(PNPM))
    assert rig.json("wait")["events"] == {"accepted": 1, "done": 1, "pending": 0, "dead": 0, "discarded": 0}
    assert "memory" in [item.type for item in rig.store.recall("package manager").items]
    assert not rig.processes()


@pytest.mark.parametrize(
    ("broker", "backend"),
    [("external", "disk"), ("filesystem", "disk"), ("external", "postgres")],
    indirect=True,
)
def test_nothing_is_lost_or_applied_twice_while_processes_are_killed(rig, broker, impatient, request):
    server = request.getfixturevalue("redis_server") if broker == "external" else None
    rig.environment["AFTERTURN_MAX_ATTEMPTS"] = "50"
    rig.up()
    said, numbers = [], itertools.count()

    def publish():
        texts = [f"Remember that ticket {next(numbers)} belongs to the billing team." for _ in range(12)]
        said.extend(texts)
        events = [turn(text, f"s{n % 3}", id=text) for n, text in enumerate(texts)]
        rig.hook(*events[:8])
        for event in events[6:]:  # Two are sent twice.
            rig.store.turn_end(event["messages"], session=event["session"], id=event["id"])

    for role, pool in [
        *itertools.product(["intake", "extract", "validate"], [True, False]),
        ("reconciler", False),
    ]:
        victim = until(lambda role=role: rig.roles().get(role))
        publish()
        until(
            lambda role=role: rig.jobs(f"stage = '{role}' AND batch IS NOT NULL") or not rig.jobs("open = 1")
        )
        with suppress(psutil.NoSuchProcess):
            for process in victim.children() if pool else [victim]:
                kill(process)
        if server and pool:
            server.connect().flushall()
        if server and role == "reconciler":
            server.kill()
            publish()
            server.start()

    events = rig.settle()
    assert (events.accepted, events.done, events.dead) == (len(said), len(said), 0)
    traces = (rig.home / "stores/default/sources").rglob("*.jsonl")
    stored = [json.loads(line).get("content") for trace in traces for line in trace.read_text().splitlines()]
    assert sorted(filter(None, stored)) == sorted(said)
    assert sum(len(memory.sources) for memory in rig.store.list(all=True)) == len(said)
    assert rig.json("verify")["ok"]
    until(lambda: not rig.client.outbox.deliveries() + accepted_events(rig.client.settings).deliveries())


@pytest.mark.parametrize("fault", ["down", "frozen"])
def test_publishing_returns_without_redis_and_is_delivered_later(rig, redis_server, fault):
    rig.up()
    rig.hook(turn("I live in Oslo.", "before"))
    rig.settle()
    if fault == "down":
        redis_server.kill()
    else:
        redis_server.process.send_signal(signal.SIGSTOP)
    rig.hook(turn(PNPM))
    rig.store.turn_end([user("I use Neovim.")], session="client")
    until(lambda: "cannot publish" in str(rig.client.status().problems))
    assert rig.client.status().events.pending == 2
    if fault == "down":
        redis_server.start()
    else:
        redis_server.process.send_signal(signal.SIGCONT)
    assert rig.settle().done == 3
    until(lambda: not rig.client.status().problems)


def test_status_says_that_no_worker_runs(rig):
    rig.environment["AFTERTURN_AUTOSTART"] = "0"
    rig.hook(turn(PNPM))
    status = rig.json("status")
    assert (status["up"], status["workers"], status["events"]["pending"]) == (False, [], 1)
    assert "no worker runs" in status["problems"][0]


def test_separate_workers_and_two_homes_share_one_redis(rig, redis_server, make_rig, tmp_path, monkeypatch):
    # With the same database, it would be a second node of the same cluster.
    monkeypatch.delenv("AFTERTURN_DATABASE_URL", raising=False)
    other = make_rig(tmp_path / "other")
    other.environment["AFTERTURN_REDIS_URL"] = redis_server.url
    workers = [rig.start("worker", stage) for stage in ("intake", "extract", "validate", "dream")]
    other.up()
    rig.hook(turn(PNPM))
    other.hook(turn("I live in Oslo."))
    assert rig.settle().done == other.settle().done == 1
    assert ["pnpm" in text for text in rig.texts()] == [True]
    assert ["Oslo" in text for text in other.texts()] == [True]

    # Another takes the reconciler over from the worker that ran it.
    host = rig.roles()["reconciler"].parent()
    stage = host.cmdline()[-1]
    host.terminate()
    assert next(worker for worker in workers if worker.pid == host.pid).wait(60) == 0
    until(lambda: "reconciler" in rig.roles())
    rig.start("worker", stage)
    rig.hook(turn("I use Neovim."))
    assert rig.settle().done == 2


@pytest.mark.parametrize("name", ["my home #1 (50%) é", "long" * 40], ids=["spaces", "long"])
def test_a_home_may_have_any_path(make_rig, tmp_path, name):
    rig = make_rig(tmp_path / name)
    rig.hook(turn(PNPM))
    assert rig.json("wait", "--timeout", "60")["events"]["done"] == 1


@pytest.mark.both_backends
def test_no_text_reaches_redis_the_ledger_or_the_logs(rig, redis_server):
    rig.environment["AFTERTURN_LOG_LEVEL"] = "debug"
    commands = []
    with redis_server.connect().monitor() as monitor:
        rig.hook(turn("I live in Zanzibar.", "Zanzibar-trip", user="Zanzibar-fan"))
        rig.run("wait")
        redis_server.connect().echo("finished")
        while "finished" not in (command := monitor.next_command()["command"]):
            commands.append(command)
    assert "Zanzibar" in rig.texts()[0]
    log = (rig.home / "logs/pipeline.log").read_text()
    assert "job done" in log
    assert any("afterturn.validate" in command for command in commands)
    if database := database_of(rig.client.settings):
        tables = ("events", "jobs", "holds", "pauses", "spend", "calls", "pruned", "rotation", "nodes")
        ledger = [database.query(f"SELECT * FROM {table}") for table in tables]
    else:
        ledger = [path.read_bytes() for path in rig.home.glob("ledger.sqlite*")]
    assert "validate" in str(ledger)
    assert "zanzibar" not in f"{commands}{log}{ledger}".lower()
