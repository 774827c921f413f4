"""A rebuild follows today's reasoner and schema, and keeps what people decided."""

from pathlib import Path

import pytest

from afterturn import Client
from afterturn.contracts.errors import DeadLettered
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.ledger.statistics import rebuild_progress
from afterturn.pipeline.operations.repair import shadow, swap
from afterturn.pipeline.operations.status import Watch
from afterturn.testing import Raw, ScriptedModel, default_script
from tests.inline import drain, tell, texts

SAID = [
    "Our database is MySQL.",
    "Our database is Postgres.",
    "Ada speaks French.",
    "Ada speaks German.",
    "Use pnpm.",
]
SCHEMA = "entities:\n  person:\n    properties:\n      speak: one\n"


@pytest.fixture
def store(client):
    for month, text in enumerate(SAID, 1):
        tell(client.store(), text, f"2026-0{month}-01")
    return client.store()


def rebuild(apply=True, meanwhile=lambda: None):
    store = Client().store()
    store.reconsolidate(wait=False)
    drain(allow_failures=True)
    meanwhile()
    client = Client()
    with Watch(client.settings) as watch:
        return (swap.apply if apply else swap.compare)(client.stores, watch.ledger, "default")


def use(server, monkeypatch):
    for name, value in server.environment().items():
        monkeypatch.setenv(name, value)


def find(store, word):
    return next(memory for memory in store.list(all=True) if word in memory.text)


def test_the_same_reasoner_changes_nothing(store):
    commits = store.log()
    result = rebuild()
    assert (result.added, result.changed, result.dropped, result.unchanged) == ([], [], [], 5)
    assert (result.commit, store.log()) == (None, commits)


def test_a_new_schema_is_shown_then_applied_as_one_commit_that_can_be_reverted(store, home):
    before = store.list(all=True)
    (home / "stores/default/schema.yaml").write_text(SCHEMA)
    shown = rebuild(apply=False)
    assert [(change.change, change.text) for change in shown.changed] == [
        ("superseded", "Ada speaks French.")
    ]
    assert store.list(all=True) == before
    applied = rebuild()
    assert "Ada speaks French." not in texts(store)
    assert not (home / "stores/default/.afterturn/shadow").exists()
    store.revert(applied.commit)
    assert store.list(all=True) == before


def test_what_arrived_meanwhile_is_kept(store):
    def meanwhile():
        tell(store, "Our database is SQLite.", "2026-09-01")
        tell(store, "Use pnpm.", "2026-09-02")

    result = rebuild(meanwhile=meanwhile)
    assert (result.added, result.changed, result.dropped) == ([], [], [])
    assert "Our database is SQLite." in texts(store)
    assert len(find(store, "pnpm").sources) == 2


@pytest.mark.parametrize("by_model", [False, True])
@pytest.mark.one_machine
def test_what_people_decided_survives(store, home, monkeypatch, by_model):
    tell(store, "Our region is us-east.", "2026-06-01", session="bad")
    store.revert(session="bad")
    store.forget(find(store, "Postgres").id)
    store.remember("The wiki is hosted on Outline.")
    edited = Path(find(store, "pnpm").path)
    edited.write_text(edited.read_text().removesuffix("Use pnpm.\n") + "Use bun for everything.\n")
    content = edited.read_bytes()
    Path(find(store, "French").path).unlink()
    (home / "stores/default/memories/fact/own.md").write_text("The office is in Oslo.\n")

    with ScriptedModel() as server:
        if by_model:
            use(server, monkeypatch)
        rebuild()
    said = " ".join(texts(store))
    assert all(word in said for word in ("Outline", "bun", "Oslo", "German"))
    assert not any(word in said for word in ("us-east", "Postgres", "pnpm", "French"))
    assert edited.read_bytes() == content
    assert store.verify().damage == []


def test_a_rebuild_with_failed_jobs_is_not_applied(store, monkeypatch):
    before = store.list(all=True)
    with ScriptedModel(
        lambda asked: Raw(422) if "pnpm" in str(asked.body) else default_script(asked)
    ) as server:
        use(server, monkeypatch)
        with pytest.raises(DeadLettered):
            rebuild()
    assert store.list(all=True) == before


def test_it_goes_on_where_it_stopped_and_can_be_cancelled(client, store, home, monkeypatch):
    with ScriptedModel() as server:
        use(server, monkeypatch)
        client = Client()
        assert shadow.estimate(client.stores.existing("default"), client.settings).input_tokens > 0
        client.store().reconsolidate(wait=False)
        drain([Stage.INTAKE, Stage.EXTRACT])
        rebuild(apply=False)
        assert sum(asked.task == "extract" for asked in server.requests) == len(SAID)
    with Watch(client.settings) as watch:
        assert shadow.cancel(client.stores, watch.ledger, "default")
        assert rebuild_progress(watch.ledger, "default").jobs == 0
    assert not (home / "stores/default/.afterturn/shadow").exists()
