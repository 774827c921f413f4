"""A damaged or deleted ledger is rebuilt from the outbox and the stores."""

import os
from contextlib import closing

import pytest

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.ledger import control, tokens
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations.monitoring import gauges
from afterturn.workers.supervision.doctor import _ledger as check_ledger
from tests.inline import drain, tell, texts, user


def cut_in_half(path):
    os.truncate(path, path.stat().st_size // 2)


def overwrite_header(path):
    path.write_bytes(b"x" * 100 + path.read_bytes()[100:])


def overwrite_tables(path):
    data = path.read_bytes()
    path.write_bytes(data[:12288] + b"\xff" * 40960 + data[12288 + 40960 :])


def empty(path):
    path.write_bytes(b"")


def delete(path):
    path.unlink()


def harm_ledger(client, harm):
    with closing(Ledger(client.settings)) as ledger:
        ledger.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    harm(ledger.path)


@pytest.fixture
def store(client):
    """One event is done, and one each waits for validation, extraction and intake."""
    store = client.store("acme")
    tell(store, "I live in Oslo.", session="s")
    store.turn_end([user("I moved to Bergen.")], session="s")
    drain([Stage.INTAKE, Stage.EXTRACT])
    store.turn_end([user("Our package manager is pnpm.")], session="t")
    drain([Stage.INTAKE])
    store.turn_end([user("I moved to Lisbon.")], session="s")
    return store


@pytest.mark.parametrize("harm", [cut_in_half, overwrite_header, overwrite_tables, empty, delete])
def test_every_accepted_event_becomes_memories_once(client, store, home, harm):
    harm_ledger(client, harm)
    damaged = (home / "ledger.sqlite").read_bytes() if harm not in (empty, delete) else None
    assert "Oslo" in store.recall("where do I live").context

    status = client.status()
    assert (status.events.accepted, status.events.pending) == (4, 3)
    assert any("queued again: 2" in problem and "Not recovered" in problem for problem in status.problems)
    assert check_ledger(client.settings).state == "broken" and gauges(client.settings).ledger_rebuilt
    assert [path.read_bytes() for path in home.glob("ledger.sqlite.damaged-*Z-????")] == [damaged] * bool(
        damaged
    )

    drain()
    assert len(texts(store)) == 2 and all(word in " ".join(texts(store)) for word in ("Lisbon", "pnpm"))
    assert client.status().events.done == 4 and not store.verify().damage


def test_a_forgotten_memory_is_not_learned_again(client):
    store = client.store("acme")
    tell(store, "Hello there.", session="s")
    tell(store, "I live in Oslo.", session="s")
    store.forget(store.list()[0].id)
    harm_ledger(client, delete)
    assert client.status().events.pending == 0


def test_tokens_and_the_queues_names_outlive_the_ledger(client, store):
    issued = tokens.create(client.settings, ["acme"], "read")
    with closing(Ledger(client.settings)) as running:
        node = running.node
        harm_ledger(client, delete)
        assert running.reopen_if_outdated() and running.node == node
    assert tokens.authenticate(client.settings, issued.token).stores == ["acme"]
    assert tokens.authenticate(client.settings, None) is tokens.authenticate(client.settings, "guess") is None


@pytest.mark.parametrize(("harm", "is_kept"), [(overwrite_tables, True), (overwrite_header, False)])
def test_a_pause_is_kept_or_said_to_be_lost(client, store, harm, is_kept):
    with closing(Ledger(client.settings)) as ledger:
        control.pause(ledger, store="acme")
    harm_ledger(client, harm)
    notice = next(problem for problem in client.status().problems if "Not recovered" in problem)
    with closing(Ledger(client.settings)) as ledger:
        assert bool(control.pauses(ledger)) == is_kept == ("pauses" not in notice)


@pytest.mark.parametrize("noticed_before", [True, False])
def test_an_erasure_deletes_the_damaged_file(client, store, home, noticed_before):
    harm_ledger(client, cut_in_half)
    if noticed_before:
        client.status()
    store.erase(session="t")
    assert not list(home.glob("ledger.sqlite.damaged*"))
    drain()
    assert ["Lisbon" in text for text in texts(store)] == [True]


def test_a_new_home_has_nothing_to_rebuild(client):
    client.store("acme").remember("Our package manager is pnpm.")
    assert client.status().problems == [] and check_ledger(client.settings).state == "ok"
