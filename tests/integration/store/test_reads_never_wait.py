"""Reads answer from the last whole state, whatever a writer is doing."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from afterturn import Client
from afterturn.contracts.changes import ChangeSet
from afterturn.pipeline.operations.store_setup import rebuild_index
from afterturn.pipeline.recall import recall
from afterturn.pipeline.store import commit_rows, rewrite
from afterturn.pipeline.store.store import Store
from tests.inline import drain, texts, user

FACT = "I live in Zanzibar."


@pytest.fixture
def memory(client, monkeypatch):
    # A read that waits for a lock fails soon, and does not hang the test.
    monkeypatch.setenv("AFTERTURN_LOCK_SECONDS", "1")
    store = client.store("s")
    store.turn_end([user(FACT)], user="ann", session="chat")
    drain()
    return store.list(user="ann")[0]


def read_everything(memory):
    with Client() as client:
        store = client.store("s")
        assert "Zanzibar" in store.recall("Where do I live? Zanzibar?", user="ann").context
        assert "Zanzibar" in store.profile(user="ann").context
        assert texts(store, user="ann") == [memory.text]
        assert store.why(memory.id, user="ann").memory.text == memory.text
        assert store.changes(all_users=True).items and store.log()


@contextmanager
def reading_during(monkeypatch, module, name, memory):
    real, calls = getattr(module, name), []

    def paused(*arguments):
        if not calls:
            calls.append(name)
            read_everything(memory)
        return real(*arguments)

    monkeypatch.setattr(module, name, paused)
    yield
    assert calls


@pytest.mark.one_machine
def test_while_a_paused_process_holds_the_index(client, memory):
    opened = Store(client.stores.folder / "s")
    with opened.writing() as writer:
        writer.commit(ChangeSet(stage="dream", files={"schema.yaml": b"{}"}), last=True)
        writer.unindexed = None
    Path(memory.path).touch()
    with opened.index.writing():
        read_everything(memory)


@pytest.mark.parametrize("target", [{"user": "ann"}, {"everything": True}])
@pytest.mark.parametrize(("module", "name"), [(rewrite, "finish"), (commit_rows, "add_commit")])
@pytest.mark.one_machine
def test_during_an_erasure(client, memory, monkeypatch, module, name, target):
    with reading_during(monkeypatch, module, name, memory):
        client.store("s").erase(**target)
    assert not texts(client.store("s"), all_users=True)


def test_during_a_reindex(client, memory, monkeypatch):
    with reading_during(monkeypatch, commit_rows, "add_commit", memory):
        rebuild_index(client.stores.existing("s"))
    read_everything(memory)


@pytest.mark.parametrize("target", [{"user": "ann"}, {"everything": True}])
def test_a_recall_that_an_erasure_overtakes_serves_nothing_of_it(client, memory, monkeypatch, target):
    real = recall.compose

    def overtaken(*arguments, **options):
        monkeypatch.setattr(recall, "compose", real)
        Client().store("s").erase(**target)
        return real(*arguments, **options)

    monkeypatch.setattr(recall, "compose", overtaken)
    assert "Zanzibar" not in client.store("s").recall("Zanzibar", user="ann").context
