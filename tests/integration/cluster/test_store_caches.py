"""Two nodes with separate homes, and one database."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from afterturn import Client
from afterturn.contracts.changes import ChangeSet
from afterturn.contracts.errors import Conflict, DatabaseUnavailable, InvalidInput
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.postgres.database import Database
from tests.inline import texts

pytestmark = pytest.mark.postgres


@pytest.fixture
def other(home):
    with Client(home.with_name("other")) as other:
        yield other


def held_by(home):
    return b"".join(bytes(path) + path.read_bytes() for path in home.rglob("*") if path.is_file()).lower()


def test_what_one_node_commits_the_other_serves_and_changes(client, other):
    memory = client.store().remember("Our package manager is pnpm.")
    assert "pnpm" in other.store().recall("package manager").context
    other.store().update(memory.id, text="Our package manager is Bun.")
    assert texts(client.store()) == ["Our package manager is Bun."]
    assert not client.store().verify().damage and not other.store().verify().damage


def test_a_node_that_loses_its_home_loses_nothing(client, home):
    client.store().remember("Our region is Frankfurt.", user="ann")
    client.store().configure(sharing="team")
    shutil.rmtree(home)
    with Client() as anew:
        assert texts(anew.store(), user="bob") == ["Our region is Frankfurt."]


def test_nodes_that_write_at_once_take_turns(client, other):
    def write(number):
        (client, other)[number % 2].store().remember(f"Server {number} is in rack {100 + number}.")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(12)))
    checked = other.store().verify()
    assert (checked.memories, checked.damage) == (12, [])


def test_a_writer_that_has_lost_its_lock_overwrites_nothing(client, other):
    client.store().remember("Our region is Frankfurt.")
    with client.stores.for_writing("default").writing() as writer, ThreadPoolExecutor(1) as pool:
        with closing(Database(client.settings.database_url, 1)) as operator:
            operator.query(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE locktype = 'advisory' "
                "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
            )
        pool.submit(other.store().remember, "Our CI is Buildkite.").result()
        # A reader of its own node brings the folder up to date, which must not make the plan look current.
        assert len(pool.submit(texts, client.store()).result()) == 2
        with pytest.raises(Conflict):
            writer.commit(ChangeSet(stage="schema", files={"schema.yaml": b"entities: {}\n"}))
    assert not other.store().verify().damage


def test_an_erasure_reaches_the_rows_and_a_cache_that_was_behind(client, other):
    client.store().remember("My dog is called Quixotl.", user="ann")
    client.store().remember("My cat is called Mabel.", user="bob")
    assert len(texts(other.store(), all_users=True)) == 2
    client.store().erase(user="ann")
    assert texts(other.store(), all_users=True) == texts(client.store(), all_users=True) != []
    rows = database_of(client.settings).query(
        "SELECT convert_to(path, 'UTF8') || coalesce(data, '') FROM files UNION ALL SELECT record FROM journal"
    )
    for held in (
        b"".join(row for (row,) in rows).lower(),
        held_by(client.settings.home),
        held_by(other.settings.home),
    ):
        assert b"mabel" in held and b"quixotl" not in held
    assert not client.store().verify().damage and not other.store().verify().damage


def test_an_edit_of_a_cached_file_is_undone(client, other, home):
    client.store().remember("Our region is Frankfurt.")
    [path] = home.glob("stores/default/memories/*/*.md")
    assert not path.stat().st_mode & 0o222
    path.chmod(0o600)
    path.write_text(path.read_text().replace("Frankfurt", "Dublin"))
    path.with_name("added.md").write_text("Our CI is Buildkite.")
    assert texts(client.store()) == texts(other.store()) == ["Our region is Frankfurt."]
    assert [*path.parent.iterdir()] == [path] and "Frankfurt" in path.read_text()


def test_a_node_without_the_database_serves_nothing(client, home, monkeypatch):
    client.store().remember("Our region is Frankfurt.")
    monkeypatch.setenv("AFTERTURN_DATABASE_URL", f"postgresql:///gone?host={home}")
    with Client() as cut_off, pytest.raises(DatabaseUnavailable):
        cut_off.store().recall("region")
    monkeypatch.delenv("AFTERTURN_DATABASE_URL")
    with Client() as alone, pytest.raises(InvalidInput, match="is a cache"):
        alone.store().recall("region")


def test_a_store_from_before_the_cluster_is_not_taken_for_a_cache(client, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("AFTERTURN_DATABASE_URL")
        before = Client()
    before.store().remember("Our region is Frankfurt.")
    with pytest.raises(InvalidInput, match="afterturn migrate"):
        client.store().remember("Our CI is Buildkite.")
    assert texts(before.store()) == ["Our region is Frankfurt."]
