"""SQLite connections and transactions, shared by the ledger and the index."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from afterturn.contracts.errors import LockTimeout, PermanentError
from afterturn.pipeline.home.disk import writing_to

_OLDEST_VERSION = (3, 35, 0)
"""The first version with RETURNING, the newest syntax that the ledger and the index use."""
_EXTENSIONS = {
    "FTS5": "CREATE VIRTUAL TABLE probe USING fts5 (words)",
    "JSON": "SELECT * FROM json_each('[]')",
}
"""Optional SQLite features that afterturn needs, each with a statement that fails without it."""
SQLITE_FIX = "Use a Python that has a newer SQLite, such as one from `uv python install`."


def sqlite_problem() -> str | None:
    """The reason why this Python's SQLite is unusable, or None."""
    if sqlite3.sqlite_version_info < _OLDEST_VERSION:
        oldest = ".".join(map(str, _OLDEST_VERSION))
        return f"SQLite {sqlite3.sqlite_version} is too old: afterturn needs {oldest} or newer"
    if missing := _missing_extensions():
        return f"SQLite {sqlite3.sqlite_version} was built without {' and '.join(missing)}, which afterturn needs"
    return None


def require_sqlite() -> None:
    if problem := sqlite_problem():
        raise PermanentError(f"{problem}. {SQLITE_FIX}")


@cache
def _missing_extensions() -> list[str]:
    missing = []
    with closing(sqlite3.connect(":memory:")) as connection:
        for extension, statement in _EXTENSIONS.items():
            try:
                connection.execute(statement)
            except sqlite3.OperationalError:
                missing.append(extension)
    return missing


def connect(path: Path, timeout: float) -> sqlite3.Connection:
    """Open a database in autocommit mode. Use `transaction` to group statements."""
    require_sqlite()
    # An open store passes from thread to thread, though only one uses it at a time.
    connection = sqlite3.connect(
        path, timeout, isolation_level=None, cached_statements=256, check_same_thread=False
    )
    connection.row_factory = sqlite3.Row
    connection.execute("PRAGMA fullfsync = ON")  # For macOS, as in `sync_descriptor`. Others ignore it.
    return connection


@contextmanager
def transaction(connection: sqlite3.Connection, path: Path) -> Iterator[None]:
    """Take the write lock at once, commit on success and roll back on an error."""
    with writing_to(path):
        try:
            connection.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise LockTimeout(f"another process keeps {path} locked; it may be paused") from None
            raise
        try:
            yield
            connection.execute("COMMIT")
        finally:
            if connection.in_transaction:
                connection.execute("ROLLBACK")
