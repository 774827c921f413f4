"""What the hosts' readers for backfill share. A record or a session that cannot be read costs only itself."""

import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.client.files import Rejection
from afterturn.pipeline.client.records import read_records
from afterturn.pipeline.hosts.database import reading
from afterturn.pipeline.hosts.turns import PART_MESSAGES

Json = dict[str, Any]

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)
"""What reading a record of an unforeseen shape raises."""


def first_line(path: Path) -> bytes:
    """The start of a regular file's first line that is not blank."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(1 << 18).removeprefix(b"\xef\xbb\xbf").lstrip().partition(b"\n")[0]
    except OSError:
        return b""


def records_in(path: Path) -> Iterator[tuple[int, Json | Rejection]]:
    """Each with its line."""
    with path.open("rb") as file:
        for line, record in read_records(file):
            if isinstance(record, dict):
                yield line, record
            else:
                cause = str(record) if isinstance(record, InvalidInput) else "a record must be a JSON object"
                yield line, Rejection(line, cause)


def read_sessions(
    path: Path, query: str, events: Callable[[sqlite3.Connection, sqlite3.Row], Iterator[Json]]
) -> Iterator[Json | Rejection]:
    """`query` finds a database's sessions, each with its `id`."""
    try:
        with reading(path) as database:
            for session in database.execute(query).fetchall():
                try:
                    yield from events(database, session)
                except (sqlite3.Error, *MALFORMED):
                    yield Rejection(
                        0, f"session {session['id']} is damaged, or in a format that is not known"
                    )
    except sqlite3.Error as error:
        yield Rejection(0, f"the database cannot be read: {error.sqlite_errorname}")


def parts_of(messages: list[Json], **fields: object) -> Iterator[Json]:
    """A session's messages as events, each of as many turns as fit."""
    for start in range(0, len(messages), PART_MESSAGES):
        part = messages[start : start + PART_MESSAGES]
        yield {"kind": "turn_end", "at": part[-1].get("at"), "messages": part, **fields}
