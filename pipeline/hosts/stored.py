"""A host's own SQLite database, which is only ever read, and its sessions as events. Standard library only."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from afterturn.pipeline.disk import AnyPath

_MESSAGES = 200


def reading(path: AnyPath) -> closing[sqlite3.Connection]:
    escaped = os.path.abspath(path).replace("%", "%25").replace("?", "%3F").replace("#", "%23")
    database = sqlite3.connect(f"file://{escaped}?mode=ro", uri=True, timeout=1)
    database.row_factory = sqlite3.Row
    return closing(database)


def has_column(path: AnyPath, table: str, column: str) -> bool:
    """False for any file that is no database."""
    if not os.path.isfile(path):
        return False
    try:
        with reading(path) as database:
            query = "SELECT 1 FROM pragma_table_info(?) WHERE name = ?"
            return database.execute(query, (table, column)).fetchone() is not None
    except sqlite3.Error:
        return False


def opening(path: AnyPath) -> bytes:
    """The start of a regular file's first line that is not blank."""
    try:
        if not os.path.isfile(path):
            return b""
        with open(path, "rb") as file:
            return file.read(1 << 18).removeprefix(b"\xef\xbb\xbf").lstrip().partition(b"\n")[0]
    except OSError:
        return b""


def events_of(messages: list[dict[str, Any]], **fields: object) -> Iterator[dict[str, Any]]:
    for start in range(0, len(messages), _MESSAGES):
        part = messages[start : start + _MESSAGES]
        yield {"kind": "turn_end", "at": part[-1].get("at"), "messages": part, **fields}
