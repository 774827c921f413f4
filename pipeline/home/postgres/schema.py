"""The numbered migrations in `migrations/`. Each is applied once. Never change one that has been released."""

from pathlib import Path
from typing import Any

import psycopg

from afterturn.contracts.errors import InvalidInput, StoreDamaged

NAME = "afterturn"
"""The PostgreSQL schema that holds all our tables."""

_OLDEST_SERVER = 14  # The first with `idle_session_timeout`.
_FOLDER = Path(__file__).with_name("migrations")
_LOCK_KEY = 0x61667465727475  # Any number will do, as long as every release uses the same.


def migrate(connection: psycopg.Connection[Any]) -> None:
    """Apply what is missing, in one transaction. Nodes that start together take turns."""
    if connection.info.server_version < _OLDEST_SERVER * 10_000:
        raise InvalidInput(f"the database must be PostgreSQL {_OLDEST_SERVER} or newer")
    scripts = {int(path.name.partition("_")[0]): path for path in _FOLDER.glob("*.sql")}
    if _applied(connection) == scripts.keys():
        return
    # The lock comes before the transaction, which might otherwise not see the tables that another node has made.
    connection.execute("SELECT pg_advisory_lock(%s)", (_LOCK_KEY,))
    try:
        with connection.transaction():
            applied = _applied(connection)
            if applied - scripts.keys():
                raise StoreDamaged("the database was set up by a newer afterturn; upgrade this one")
            if not connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = %s", (NAME,)).fetchone():
                connection.execute(f"CREATE SCHEMA {NAME}")
            connection.execute("CREATE TABLE IF NOT EXISTS migrations (number integer PRIMARY KEY)")
            for number in sorted(scripts.keys() - applied):
                connection.execute(scripts[number].read_bytes())
                connection.execute("INSERT INTO migrations VALUES (%s)", (number,))
    except psycopg.errors.InsufficientPrivilege:
        raise InvalidInput(
            f"the user in AFTERTURN_DATABASE_URL must own the database, or a schema named {NAME} in it"
        ) from None
    connection.execute("SELECT pg_advisory_unlock(%s)", (_LOCK_KEY,))


def _applied(connection: psycopg.Connection[Any]) -> set[int]:
    exists = "SELECT 1 FROM pg_tables WHERE schemaname = %s AND tablename = 'migrations'"
    if not connection.execute(exists, (NAME,)).fetchone():
        return set()
    return {number for (number,) in connection.execute("SELECT number FROM migrations")}
