"""Pauses, the backlog's limit, discarding, tracing and pruning."""

import json
import time
from contextlib import closing

import pytest
from click.testing import CliRunner

from afterturn import Client
from afterturn.contracts.errors import WaitTimeout
from afterturn.contracts.jobs import Job, Stage
from afterturn.pipeline.ledger import control, pruning
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.release import Releaser
from afterturn.pipeline.operations.dreams import dream
from afterturn.pipeline.operations.lease import Lease
from afterturn.workers.cli.main import main
from tests.inline import drain, tell, texts, user
from tests.rig import turn
from tests.serving import serve

pytestmark = pytest.mark.both_backends


def run(*words):
    return CliRunner().invoke(main, words, catch_exceptions=False)


def answer(*words):
    return json.loads(run(*words, "--json").stdout)


@pytest.fixture
def ledger(client):
    with closing(Ledger(client.settings)) as ledger:
        yield ledger


def add(ledger, *jobs):
    with ledger.writing():
        ledger.add(jobs)


def test_a_paused_store_waits_and_says_so_while_others_go_on(client):
    assert answer("pause", "--store", "A") == {"pauses": [{"store": "a", "stage": None}]}
    for name in "ab":
        tell(client.store(name), "I live in Oslo.")
    assert [client.status(name).events.pending for name in "ab"] == [1, 0]
    assert "store a is paused; `afterturn resume --store a` lets it go on" in client.status().problems
    assert client.status("b").problems == []
    assert answer("resume", "--store", "b")["pauses"]
    assert answer("resume", "--store", "a") == {"pauses": []}
    drain()
    assert len(texts(client.store("a"))) == 1


def test_a_dream_says_why_it_waits(client, monkeypatch, caplog):
    monkeypatch.setattr(Lease, "ensure", lambda _: None)
    client.store("acme").remember("We use Go.")
    run("pause", "--store", "acme")
    with pytest.raises(WaitTimeout):
        dream(client, "acme", timeout=0.1)
    assert caplog.text.count("is paused") == 1


def test_a_paused_stage_lets_the_earlier_ones_run(client):
    run("pause", "--stage", "validate")
    tell(client.store(), "I live in Oslo.")
    jobs = client.status().jobs
    assert (jobs["extract"], jobs["validate"]) == ({"done": 1}, {"waiting": 1})


def test_a_pause_takes_back_what_is_queued_for_the_shadow_too(ledger):
    add(ledger, Job(id="1", stage=Stage.EXTRACT, store="a@shadow"))
    releaser = Releaser(ledger, uses_model=False)
    (batch,) = releaser.release(Stage.EXTRACT, 1, [])
    control.pause(ledger, store="a")
    assert (ledger.start(batch.id), releaser.release(Stage.EXTRACT, 1, [])) == ([], [])


def test_one_event_is_next_though_another_store_queued_ten_thousand(ledger):
    add(ledger, *(Job(id=str(n), stage=Stage.EXTRACT, store="a", session="s") for n in range(10_000)))
    releaser = Releaser(ledger, uses_model=False)
    releaser.release(Stage.EXTRACT, 1, [])
    add(ledger, Job(id="one", stage=Stage.EXTRACT, store="b"))
    assert [batch.store for batch in releaser.release(Stage.EXTRACT, 1, [])] == ["b"]


@pytest.mark.parametrize("registered", [False, True])
def test_only_the_store_that_is_behind_gets_429(monkeypatch, registered):
    monkeypatch.setenv("AFTERTURN_MAX_BACKLOG", "2")
    with Client() as client, serve(client) as api:
        sent = [api.post("/v1/events", json=turn(f"I own {n} cats.", store="a")) for n in (2, 3)]
        if registered:
            drain([Stage.INTAKE])
        refused = api.post("/v1/events", json=turn("I own a dog.", store="a"))
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "10")
        assert api.post("/v1/stores/a/ingest", json={"messages": [user("Hi")]}).status_code == 429
        assert api.post("/v1/deliveries", json={"events": [turn("Hi", store="a")]}).status_code == 429
        assert api.post("/v1/events", json=turn("I own a dog.", store="b")).status_code == 202
        drain()
        again = api.post("/v1/events", json=turn("I own 2 cats.", store="a"))
        drain()
        assert [api.get(f"/v1/receipts/{r.json()['id']}").json()["stored"] for r in (sent[0], again)] == [
            1,
            0,
        ]


def test_trace_follows_an_event_or_a_receipt(client):
    receipt = client.store().turn_end([user("I live in Oslo.")], session="s")
    assert [job["state"] for job in answer("trace", receipt.id)] == ["waiting"]
    drain()
    assert [job["stage"] for job in answer("trace", receipt.id)] == ["intake", "extract", "validate"]
    assert answer("trace", receipt.event) == answer("trace", receipt.id)
    assert "validate" in run("trace", receipt.event).stdout
    assert run("trace", "nothing").exit_code == 2


def test_a_dead_letter_outlasts_pruning_and_so_does_its_discard(client, ledger, home):
    receipt = client.store().turn_end([user("I live in Oslo.")], session="s")
    (home / "outbox" / receipt.id).write_text("damaged")
    drain(allow_failures=True)
    assert pruning.prune(ledger, time.time() + 1) == 0
    assert run("dead", "discard").exit_code == run("dead", "discard", "nothing").exit_code == 2
    assert answer("dead", "discard", "--all") == {"discarded": 1}
    pruning.prune(ledger, time.time() + 1)
    assert [(job.state, job.reason) for job in ledger.jobs("true")] == [("skipped", "discarded")]
    assert (client.outbox.deliveries(), client.status().problems) == ([], [])


def test_pruning_keeps_the_counts_and_what_is_young_unfinished_or_a_shadows(client, ledger, monkeypatch):
    monkeypatch.setattr(pruning, "JOBS_PER_STEP", 2)
    tell(client.store("a"), "I live in Oslo.")
    control.pause(ledger, store="b", stage="validate")
    tell(client.store("b"), "I live in Oslo.")
    add(ledger, Job(id="1", stage=Stage.EXTRACT, store="a@shadow"))
    ledger.db.execute("UPDATE jobs SET state = 'done', open = 0, finished = 1 WHERE id = '1'")
    before = client.status(), client.status("a")
    assert pruning.prune(ledger, time.time() - 60) == 0
    assert [pruning.prune(ledger, time.time() + 1) for _ in range(3)] == [2, 1, 0]
    assert sorted(job.store for job in ledger.jobs("true")) == ["a@shadow", "b", "b", "b"]
    assert (client.status(), client.status("a")) == before
