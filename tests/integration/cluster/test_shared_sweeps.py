"""The sweepers of two nodes: each works on its own caches, and a store that no node has is not forgotten."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from afterturn import Client
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.processes import SWEEPER, ProcessRegistry
from afterturn.pipeline.reasoning.embedders.choice import choose_embedder
from afterturn.pipeline.recall.embeddings.progress import Progress
from afterturn.pipeline.recall.embeddings.refresh import Rounds
from afterturn.pipeline.stages.dream import gate
from afterturn.pipeline.store.cluster import sweeps
from afterturn.workers.services import sweeper
from tests.embedder import ScriptedEmbedder
from tests.inline import tell, texts

pytestmark = pytest.mark.postgres


@pytest.fixture
def other(home):
    with Client(home.with_name("other")) as other:
        yield other


def sweep_once(node):
    """Returns the stores to which it applied retention."""
    settings = node.settings.model_copy(update={"quiet_seconds": 0})
    sweeper.sweep(node.stores)
    sweeper.request_quiet_dreams(settings, node.stores)
    sweeper.check_journals(settings, node.stores)
    return sweeper.apply_due_retention(settings, node.stores)


def test_a_quiet_dream_is_requested_once_even_if_no_live_node_has_the_store(client, other, monkeypatch):
    requested = []
    monkeypatch.setattr(gate, "request", lambda settings, ledger, job: requested.append(job.store))
    monkeypatch.setattr(gate, "_DAY_SECONDS", 0)
    client.store("looked-after").remember("Our region is Frankfurt.")
    sweep_once(client)
    client.store("orphan").remember("Our region is Dublin.")
    sweep_once(other)
    assert (requested, other.stores.cached_names()) == (["looked-after"], [])
    monkeypatch.setattr(sweeps, "OVERDUE_SECONDS", 0)
    for node in (other, client, other):
        sweep_once(node)
    assert (requested, other.stores.cached_names()) == (["looked-after", "orphan"], ["orphan"])


def test_retention_is_applied_once_by_a_node_that_never_had_the_store(client, other, monkeypatch):
    now = datetime.now(UTC)
    tell(client.store(), "Our region is Frankfurt.", at=now - timedelta(days=30))
    tell(client.store(), "Our CI is Buildkite.", at=now - timedelta(days=4))
    client.store().configure(keep_sources="10d")
    assert sweep_once(other) == []
    monkeypatch.setattr(sweeps, "OVERDUE_SECONDS", 0)
    assert [sweep_once(node) for node in (other, client, other)] == [["default"], [], []]
    sql = "SELECT due_at - now() FROM sweeps WHERE task = 'retention'"
    [(left,)] = database_of(client.settings).query(sql)
    assert abs(left - timedelta(days=7)) < timedelta(hours=1)  # Six days, and a day of grace.


def test_a_damaged_cache_is_dropped(client):
    client.store().remember("Our region is Frankfurt.")
    journal = client.stores.existing("default").layout.journal
    journal.write_bytes(journal.read_bytes().replace(b'"number":1', b'"number":7'))
    sweeper.check_journals(client.settings, client.stores)
    assert client.stores.cached_names() == []
    assert texts(client.store()) == ["Our region is Frankfurt."] and not client.store().verify().damage


def test_vectors_are_made_for_cached_stores_and_awaited_only_where_a_sweeper_runs(other, monkeypatch):
    for name in ("used", "unused"):
        other.store(name).remember(f"My {name} pet is a dog.")
    with closing(ScriptedEmbedder()) as embedder:
        for name, value in embedder.environment().items():
            monkeypatch.setenv(name, value)
        settings = Client().settings
        presence = ProcessRegistry(settings.home)
        progress = Progress(settings, presence)
        assert not progress.reached(progress.targets(["used"]))  # No node has workers, so a wait starts them.
        monkeypatch.setattr("afterturn.pipeline.home.nodes.has_all_workers", lambda _: True)
        assert progress.reached(progress.targets(["used"]))
        with presence.take_slot(SWEEPER, only=True) as slot:
            slot.record_holder()
            assert not progress.reached(targets := progress.targets(["used"]))
            rounds = Rounds(settings, choose_embedder(settings))
            while rounds.run():
                pass
            assert progress.reached(targets)
        assert "My used" in str(embedder.texts) and "unused" not in str(embedder.texts)
