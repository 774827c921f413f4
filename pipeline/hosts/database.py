"""Read-only access to a host's own SQLite database. Standard library only."""

import os
import sqlite3
from contextlib import closing

from afterturn.pipeline.home.disk import AnyPath


def open_read_only(path: AnyPath) -> closing[sqlite3.Connection]:
    escaped = os.path.abspath(path).replace("%", "%25").replace("?", "%3F").replace("#", "%23")
    database = sqlite3.connect(f"file://{escaped}?mode=ro", uri=True, timeout=1)
    database.row_factory = sqlite3.Row
    return closing(database)


def open_cell(database: sqlite3.Connection, table: str, column: str, rowid: int) -> sqlite3.Blob:
    """A value as a stream, since a query would load all of it, whatever its size. It must not be NULL."""
    return database.blobopen(table, column, rowid, readonly=True)


def has_column(path: AnyPath, table: str, column: str) -> bool:
    """Whether the table has the column. False if the file is not a database."""
    if not os.path.isfile(path):
        return False
    try:
        with open_read_only(path) as database:
            query = "SELECT 1 FROM pragma_table_info(?) WHERE name = ?"
            return database.execute(query, (table, column)).fetchone() is not None
    except sqlite3.Error:
        return False
