"""Export, import, repair and dumps in a cluster, and the commands that must keep out of its database."""

import io
import json
import subprocess
import tarfile
from pathlib import Path

import pytest

from afterturn import Client
from afterturn.contracts.errors import InvalidInput, StoreDamaged
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.operations.evaluation.scratch import scratch_home
from afterturn.pipeline.portability.backups.backup import back_up
from afterturn.pipeline.portability.backups.restore import restore
from afterturn.pipeline.store.stores import Stores
from tests.formats.test_formats import HERE, check_whole
from tests.inline import texts
from tests.postgres import program

pytestmark = pytest.mark.postgres


@pytest.fixture
def other(home):
    with Client(home.with_name("other")) as other:
        yield other


@pytest.fixture
def alone(home, monkeypatch):
    """A home on one machine."""
    with monkeypatch.context() as patch:
        patch.delenv("AFTERTURN_DATABASE_URL")
        alone = Client(home.with_name("alone"))
    with alone:
        yield alone


def exported(store, **options):
    store.export(stream := io.BytesIO(), **options)
    return io.BytesIO(stream.getvalue())


def test_an_export_goes_into_a_cluster_and_comes_back_whole(client, other, alone):
    client.import_store(HERE / "export-1.tar.gz")
    check_whole(other.store("acme"))
    with pytest.raises(InvalidInput, match="exists and is not empty"):
        other.import_store(HERE / "export-1.tar.gz")
    archive = exported(other.store("acme"))
    with tarfile.open(fileobj=io.BytesIO(archive.getvalue())) as opened:
        assert "store/.afterturn/cached" not in opened.getnames()
        assert b"Postgres" in opened.extractfile("store/MEMORY.md").read()
    alone.import_store(archive)
    check_whole(alone.store("acme"))


def test_one_users_export_from_a_cluster_has_only_that_user(client, other, alone):
    client.store().remember("My editor is Helix.", user="ann")
    client.store().remember("My editor is Emacs.", user="bob")
    alone.import_store(exported(other.store(), user="ann"))
    assert texts(alone.store(), all_users=True) == ["My editor is Helix."]
    assert not alone.store().verify().damage


def test_hand_edits_in_an_export_are_committed_and_broken_ones_undone(client, other, alone):
    edited = Path(alone.store().remember("Our region is Frankfurt.").path)
    broken = Path(alone.store().remember("Our CI is Jenkins.").path)
    edited.write_text(edited.read_text().replace("\nOur region is Frankfurt.", "\nOur region is Dublin."))
    broken.write_text("---\nid: [\n")
    assert len(client.import_store(exported(alone.store())).unreadable) == 1
    assert sorted(texts(other.store())) == ["Our CI is Jenkins.", "Our region is Dublin."]
    checked = other.store().verify()
    assert (checked.damage, checked.edits) == ([], [])


def test_another_tools_memories_reach_every_node(client, other):
    memories = [{"id": "1", "memory": "Prefers window seats", "user_id": "ann"}]
    client.import_store(io.BytesIO(json.dumps(memories).encode()))
    assert texts(other.store(), user="ann") == ["Prefers window seats"]


def test_repair_mends_a_cache_and_points_to_the_dump_for_the_database(client, home):
    client.store().remember("Our region is Frankfurt.")
    assert not client.store().repair().repaired
    journal = home / "stores/default/.afterturn/journal.jsonl"
    journal.write_bytes(journal.read_bytes().replace(b'"stage":"', b'"stage":"x'))
    assert client.store().repair().repaired
    assert not client.store().verify().damage
    database_of(client.settings).query("UPDATE journal SET record = record || ' '::bytea")
    with pytest.raises(StoreDamaged, match="pg_dump"):
        client.store().repair()


def test_backup_and_restore_point_to_postgresqls_own_tools(client):
    with pytest.raises(InvalidInput, match="pg_dump"):
        back_up(client.settings, io.BytesIO())
    with pytest.raises(InvalidInput, match="pg_restore"):
        restore(client.settings, io.BytesIO())


def test_a_scratch_home_has_the_clusters_schema_and_writes_nothing_there(client, other):
    client.import_store(HERE / "export-1.tar.gz")
    database = database_of(client.settings)
    before = database.query("SELECT * FROM stores")
    with scratch_home(other.settings, ["acme", "new"], "team") as scratch:
        schema = Stores(scratch).existing("acme").layout.schema.read_bytes()
        assert schema == client.stores.existing("acme").layout.schema.read_bytes()
    assert database.query("SELECT * FROM stores") == before


def test_a_dump_verifies_on_an_empty_node_and_a_newer_cache_follows_it(
    client, home, postgres_server, monkeypatch
):
    client.import_store(HERE / "export-1.tar.gz")
    dump = subprocess.check_output([program("pg_dump"), "--format=custom", client.settings.database_url])
    client.store("acme").remember("Our mascot is a narwhal.")
    client.store("later").remember("Our mascot is a narwhal.")

    restored = postgres_server.new_database(migrated=False)
    subprocess.run([program("pg_restore"), "--no-owner", "--dbname", restored], input=dump, check=True)
    monkeypatch.setenv("AFTERTURN_DATABASE_URL", restored)
    with Client(home.with_name("empty")) as empty, Client(home) as ahead:
        check_whole(empty.store("acme"))
        # The restored store reaches the commit number that the old cache has, with another commit.
        empty.store("acme").remember("Our mascot is an otter.")
        assert "narwhal" not in ahead.store("acme").recall("mascot").context
        assert "otter" in ahead.store("acme").recall("mascot").context
        assert not ahead.store("acme").verify().damage
        assert ahead.store("later").list() == []
        database_of(ahead.settings).close()
