"""SQLite connections as the ledger and the index both use them."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from afterturn.contracts.errors import LockTimeout
from afterturn.pipeline.disk import writing_to


def connect(path: Path, timeout: float) -> sqlite3.Connection:
    """Statements commit one by one, except inside `transaction`."""
    connection = sqlite3.connect(path, timeout, isolation_level=None, cached_statements=256)
    connection.row_factory = sqlite3.Row
    return connection


@contextmanager
def transaction(connection: sqlite3.Connection, path: Path) -> Iterator[None]:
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
