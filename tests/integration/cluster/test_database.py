import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from afterturn.contracts.errors import DatabaseUnavailable, InvalidInput, StoreDamaged
from afterturn.pipeline.home.postgres import schema
from afterturn.pipeline.home.postgres.database import Database, shared_handle

OTHER_SESSIONS = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"


@pytest.fixture
def database(database_url):
    return shared_handle(database_url, 2)


def end_sessions(url):
    with closing(Database(url, 1)) as other:
        other.query(f"SELECT pg_terminate_backend(pid, 5000) {OTHER_SESSIONS}")


def test_nodes_that_start_together_migrate_once(postgres_server):
    url = postgres_server.new_database(migrated=False)

    def start(_):
        with closing(Database(url, 1)) as database:
            return database.query("SELECT count(*) FROM stores")

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(start, range(6))) == [[(0,)]] * 6


def test_a_newer_schema_is_refused(database, database_url):
    database.query("INSERT INTO migrations VALUES (9999)")
    with pytest.raises(StoreDamaged, match="newer afterturn"):
        Database(database_url, 1).query("SELECT 1")


def test_a_session_that_the_server_ended_is_replaced(database, database_url):
    database.query("SELECT 1")
    end_sessions(database_url)
    assert database.query("SELECT 2") == [(2,)]


def test_a_transaction_does_not_go_on_in_a_new_session(database, database_url):
    database.query("CREATE TABLE numbers (n integer)")
    with pytest.raises(DatabaseUnavailable), database.transaction():
        database.query("INSERT INTO numbers VALUES (1)")
        end_sessions(database_url)
        database.query("INSERT INTO numbers VALUES (2)")
    assert database.query("SELECT * FROM numbers") == []


def test_a_lock_keeps_other_sessions_out_until_its_block_ends(database, database_url):
    with closing(Database(database_url, 1)) as other:
        with database.locked("a", 0) as first, other.locked("a", 0) as second, other.locked("b", 0) as third:
            assert (first, second, third) == (True, False, True)
        with other.locked("a", 0) as later:
            assert later


def test_threads_share_a_bounded_number_of_connections(database):
    with ThreadPoolExecutor(8) as pool:
        sessions = pool.map(
            lambda _: database.query("SELECT pg_backend_pid(), pg_sleep(0.01)")[0][0], range(16)
        )
        assert len(set(sessions)) <= 2


def test_a_forked_child_has_a_session_of_its_own(database):
    parent = database.query("SELECT pg_backend_pid()")
    if (child := os.fork()) == 0:
        os._exit(database.query("SELECT pg_backend_pid()") == parent)
    assert os.waitpid(child, 0)[1] == 0
    assert database.query("SELECT pg_backend_pid()") == parent


@pytest.mark.parametrize(
    ("url", "error"),
    [
        ("postgresql://ada:hunter2%zz@/memory", InvalidInput),
        ("postgresql://ada:hunter2@/memory?host={folder}", DatabaseUnavailable),
    ],
)
def test_errors_do_not_quote_the_password(url, error, tmp_path):
    with pytest.raises(error) as raised:
        Database(url.format(folder=tmp_path), 1).query("SELECT 1")
    assert "hunter2" not in str(raised.value)


def test_each_migration_has_a_number_of_its_own(database):
    scripts = [*Path(schema.__file__).with_name("migrations").iterdir()]
    assert database.query("SELECT count(*), max(number) FROM migrations") == [(len(scripts), len(scripts))]
