"""Helpers for reading hosts' transcripts in backfill. An unreadable record or session is skipped alone."""

import codecs
import io
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import zstandard

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.files import Rejection
from afterturn.pipeline.events.json_records import read_records
from afterturn.pipeline.hosts.clipping import ClippedLines
from afterturn.pipeline.hosts.database import open_read_only
from afterturn.pipeline.hosts.turns import PART_MESSAGES
from afterturn.pipeline.hosts.users import runs_by_user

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


def records_in(path: Path, *, clip: bool = True) -> Iterator[tuple[int, Json | Rejection]]:
    """Yield each record with its line number. An oversized one is clipped or, without `clip`, rejected."""
    line = 0
    try:
        with _opened(path) as file:
            # A transcript that was saved as one list may be one long line, which is no single record.
            is_list = file.peek().removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"[")
            stream: io.BufferedReader = file
            if clip and not is_list:
                stream = io.BufferedReader(ClippedLines(file))
            for line, record in read_records(stream):
                if isinstance(record, dict):
                    yield line, record
                elif isinstance(record, InvalidInput):
                    yield line, Rejection(line, str(record))
                else:
                    yield line, Rejection(line, "a record must be a JSON object")
    except zstandard.ZstdError:
        yield line + 1, Rejection(line + 1, "the compressed file is damaged from here on")


def _opened(path: Path) -> io.BufferedReader:
    return io.BufferedReader(zstandard.open(path, "rb")) if path.suffix == ".zst" else path.open("rb")


def read_sessions(
    path: Path, query: str, events: Callable[[sqlite3.Connection, sqlite3.Row], Iterator[Json | Rejection]]
) -> Iterator[Json | Rejection]:
    """Yield the events of each session that `query` selects. The query must return an `id` column."""
    try:
        with open_read_only(path) as database:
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
    """Split a session's messages into events, each with one user and at most `PART_MESSAGES` messages."""
    for user, run in runs_by_user(messages):
        for start in range(0, len(run), PART_MESSAGES):
            part = run[start : start + PART_MESSAGES]
            yield {"kind": "turn_end", "at": part[-1].get("at"), "messages": part, "user": user, **fields}
