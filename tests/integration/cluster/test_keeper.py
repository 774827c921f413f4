"""Each node's care of its cache: erasures, eviction, snapshots, and hosts' copies of skills."""

import os
import threading
import time
import zlib
from contextlib import closing, contextmanager
from unittest.mock import Mock

import pytest
from fastapi.testclient import TestClient

from afterturn import Client
from afterturn.contracts.errors import Conflict, DatabaseUnavailable
from afterturn.pipeline.home.nodes import send_heartbeat
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.hosts.bridge import Bridge
from afterturn.pipeline.ledger import tokens
from afterturn.pipeline.operations.erasure import erase
from afterturn.pipeline.recall.embeddings.backlog import embed_backlog
from afterturn.pipeline.store import open_stores
from afterturn.pipeline.store.cluster import snapshots
from afterturn.pipeline.store.cluster.node_cache import NodeCache
from afterturn.pipeline.store.cluster.rows import StoreRows
from afterturn.workers.services.keeper import Keeper
from afterturn.workers.web.api.app import create_app
from tests.embedder import ScriptedEmbedder
from tests.inline import tell, texts

pytestmark = pytest.mark.postgres

SKILL = "---\nname: release\ndescription: Use when cutting a release.\n---\nTag the commit first.\n"


@pytest.fixture
def other(home):
    with Client(home.with_name("other")) as other:
        yield other


def keeper_of(client, **changed):
    """The keeper of a live node, after its first look."""
    settings, node = client.settings.model_copy(update=changed), client.settings.home.name
    send_heartbeat(database_of(settings), node, ProcessRegistry(settings.home), reconciling=False)
    keeper = Keeper(database_of(settings), settings, node)
    keeper.clear_erased()
    return keeper


@contextmanager
def repeating(task):
    done = threading.Event()

    def repeat():
        while not done.wait(0.05):
            task()

    (thread := threading.Thread(target=repeat)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def held_by(home):
    return b"".join(bytes(path) + path.read_bytes() for path in home.rglob("*") if path.is_file()).lower()


def tell_two_users(client):
    client.store().remember("My pet is a quokka.", user="ann")
    client.store().remember("My pet is a dog.", user="bob")


def test_when_an_erasure_returns_no_live_node_holds_the_text(client, other):
    tell_two_users(client)
    client.store("kept").remember("Our region is Frankfurt.")
    assert texts(other.store(), user="ann") and texts(other.store("kept"))
    assert b"quokka" in held_by(other.settings.home)
    with repeating(keeper_of(other).clear_erased):
        assert client.store().erase(user="ann").nodes_behind == 0
        assert other.stores.cached_names() == ["kept"]
    assert b"quokka" not in held_by(other.settings.home)
    assert texts(other.store(), user="bob") == ["My pet is a dog."]


def test_an_erasure_reports_a_node_that_does_not_confirm_and_that_node_clears_up_at_its_start(
    client, other, monkeypatch
):
    monkeypatch.setattr(erase, "_NODES_SECONDS", 0.1)
    tell_two_users(client)
    texts(other.store(), user="ann")
    keeper_of(other)
    (killed_fill := other.stores.folder / ".filling-another").mkdir()
    (killed_fill / "memory.md").write_text("quokka")
    assert client.store().erase(user="ann").nodes_behind == 1
    keeper_of(other)
    assert b"quokka" not in held_by(other.settings.home)


def test_the_keeper_leaves_a_store_from_before_the_cluster(client, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("AFTERTURN_DATABASE_URL")
        before = Client()
    for name in ("one", "two"):
        before.store(name).remember("Our region is Frankfurt.")
    keeper_of(client, cache_megabytes=0.001).evict()
    assert texts(before.store("one")) and texts(before.store("two"))


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="needs /proc")
def test_an_idle_process_closes_the_files_of_a_dropped_cache(client, other):
    def open_files():
        links = [os.path.realpath(f"/proc/self/fd/{name}") for name in os.listdir("/proc/self/fd")]
        return [link for link in links if link.startswith(str(other.stores.folder))]

    tell_two_users(client)
    other.store().recall("pet", user="ann")
    client.store().erase(user="ann")
    assert open_files()
    keeper_of(other)
    deadline = time.monotonic() + 10
    while open_files() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not open_files()


def test_the_least_recently_used_stores_are_evicted_but_never_one_in_use(client, other):
    for name in "abcd":
        client.store(name).remember(f"Our region is number {name}.")
    with open_stores.borrowing():
        in_use = other.stores.existing("a")
        (reader := threading.Thread(target=lambda: [texts(other.store(name)) for name in "cbd"])).start()
        reader.join()
        keeper_of(other).evict()
        assert other.stores.cached_names() == [*"abcd"]
        size = sum(path.stat().st_blocks * 512 for path in other.stores.folder.rglob("*"))
        keeper_of(other, cache_megabytes=0.9 * size / 1e6).evict()
        assert other.stores.cached_names() == [*"abd"]
        assert in_use.layout.index.exists()
    keeper_of(other, cache_megabytes=0.001).evict()
    assert other.stores.cached_names() == ["d"]
    assert texts(other.store("a")) == ["Our region is number a."]


@pytest.fixture
def fetched(monkeypatch):
    """The numbers of the history records that are fetched. Snapshots are due after three commits."""
    numbers, recorded = [], StoreRows.recorded
    monkeypatch.setattr(snapshots, "FEWEST_COMMITS", 3)
    monkeypatch.setattr(snapshots, "_PART_BYTES", 20_000)
    monkeypatch.setattr(
        StoreRows,
        "recorded",
        lambda rows, number, *rest: numbers.append(number) or recorded(rows, number, *rest),
    )
    return numbers


@pytest.fixture
def embedder(monkeypatch):
    with closing(ScriptedEmbedder()) as embedder:
        for name, value in embedder.environment().items():
            monkeypatch.setenv(name, value)
        yield embedder


def embed(client):
    embed_backlog(client.stores.existing("default"), client.settings)


def snapshot_bytes(client):
    found = database_of(client.settings).query("SELECT data FROM snapshots ORDER BY kind, part")
    return b"".join(zlib.decompress(data) for (data,) in found).lower()


def test_an_empty_node_takes_in_only_what_came_after_the_snapshot(embedder, client, other, fetched):
    tell_two_users(client)
    changed = client.store().remember("Our CI is Buildkite.", user="bob")
    embed(client)
    keeper_of(client).upload_snapshots()
    client.store().update(changed.id, text="Our CI is Jenkins.", user="bob")
    expected = texts(client.store(), user="bob")
    fetched.clear()
    embedder.texts.clear()
    store = other.stores.existing("default")
    assert set(fetched) == {4} and store.index.stale_paths() == []
    assert texts(other.store(), user="bob") == expected
    embed(other)
    assert "Jenkins" in str(embedder.texts) and "pet" not in str(embedder.texts)
    assert not other.store().verify().damage


def test_an_erasure_is_followed_by_a_snapshot_without_the_text(client, other, fetched):
    tell_two_users(client)
    client.store().remember("Our CI is Buildkite.", user="bob")
    texts(client.store(), user="bob")
    (keeper := keeper_of(client)).upload_snapshots()
    assert b"quokka" in snapshot_bytes(client)
    with repeating(keeper.clear_erased):
        client.store().erase(user="ann")
    assert not snapshot_bytes(client)
    keeper.upload_snapshots()
    assert b"buildkite" in snapshot_bytes(client) and b"quokka" not in snapshot_bytes(client)
    fetched.clear()
    assert len(texts(other.store(), user="bob")) == 2 and not fetched


def test_a_snapshot_from_before_an_erasure_is_refused(client, other, fetched):
    tell_two_users(client)
    client.store().remember("Our CI is Buildkite.", user="bob")
    texts(other.store(), user="bob")
    client.store().erase(user="ann")
    with pytest.raises(Conflict):
        NodeCache(database_of(other.settings), other.settings).upload_snapshot("default", snapshots.KINDS[0])
    assert not snapshot_bytes(client)


def test_a_damaged_snapshot_is_done_without(client, other, fetched):
    tell_two_users(client)
    client.store().remember("Our CI is Buildkite.", user="bob")
    texts(client.store(), user="bob")
    keeper_of(client).upload_snapshots()
    assert database_of(client.settings).query("UPDATE snapshots SET data = 'x' WHERE part = 1 RETURNING 1")
    assert len(texts(other.store(), user="bob")) == 2


def test_a_hook_is_served_what_another_node_stored_and_nothing_without_the_database(
    other, tmp_path, monkeypatch
):
    monkeypatch.setenv("AFTERTURN_RECALL_SECONDS", "20")
    (skill := tmp_path / "release").mkdir()
    (skill / "SKILL.md").write_text(SKILL)
    other.store().skills.add(skill)
    other.store().remember("Our region is Frankfurt.")
    assert os.listdir(Bridge("pi", "default").mirror_skills(None)) == ["release"]
    assert "Frankfurt" in Bridge("pi", "default").recall("Which is our region?", None)
    monkeypatch.setenv("AFTERTURN_DATABASE_URL", f"postgresql:///none?host={tmp_path}")
    assert Bridge("pi", "default").recall("Which is our region?", None) == ""
    assert os.listdir(Bridge("pi", "default").mirror_skills(None)) == []


def test_a_hosts_skills_follow_another_nodes_changes_and_erasures(client, other, tmp_path, monkeypatch):
    monkeypatch.setenv("AFTERTURN_RECALL_SECONDS", "20")
    folder, keeper = Bridge("pi", "default").mirror_skills(None), keeper_of(client)
    (skill := tmp_path / "release").mkdir()
    (skill / "SKILL.md").write_text(SKILL)
    other.store().skills.add(skill)
    keeper.update_mirrors()
    assert os.listdir(folder) == ["release"]

    with monkeypatch.context() as outage:
        outage.setattr(StoreRows, "state", Mock(side_effect=DatabaseUnavailable("down")))
        outage.setattr("afterturn.workers.services.keeper.DEAD_SECONDS", 0)
        with pytest.raises(DatabaseUnavailable):
            keeper.update_mirrors()
    assert os.listdir(folder) == []
    keeper.update_mirrors()
    assert os.listdir(folder) == ["release"]

    with repeating(keeper.clear_erased):
        other.store().erase(everything=True)
        assert os.listdir(folder) == []


def test_a_store_may_be_evicted_once_its_job_or_page_is_done(client, other):
    tell(client.store("job"), "Our region is Frankfurt.")
    for name in ("page", "last"):
        other.store(name).remember("Our region is Dublin.")
    headers = {"Authorization": f"Bearer {tokens.create(client.settings, ['page'], 'read').token}"}
    with TestClient(create_app(client), headers=headers) as http:
        assert "Dublin" in http.get("/v1/stores/page/memories").text
        texts(client.store("last"))
        keeper_of(client, cache_megabytes=0.001).evict()
    assert client.stores.cached_names() == ["last"]
