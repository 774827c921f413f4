"""Sessions in an OpenClaw agent's database. Live capture and backfill both read them here, so they agree."""

import json
import sqlite3
from collections.abc import Iterator
from typing import Any

from afterturn.pipeline.hosts.clipping import read_json
from afterturn.pipeline.hosts.database import open_cell
from afterturn.pipeline.hosts.pi.entries import Entry

_UNPACKED_BYTES = 4 << 30
"""Guards against decompression bombs. It is several times the longest string that Node can write."""
_ENTRIES = "SELECT rowid, seq, typeof(event_json) = 'null' AS is_packed FROM transcript_events"
_COPY_REASONS = ("compaction", "fork", "rewind", "switch", "recovery")
"""The reasons for which a new session starts as a copy of the previous one."""


def name_of(database: sqlite3.Connection, session: str) -> str | None:
    """The session's name, which for a copy is the original's. None if a program writes its prompts."""
    query, visited = "SELECT * FROM session_windows WHERE session_id = ?", set()
    while session not in visited and (window := database.execute(query, (session,)).fetchone()):
        visited.add(session)
        if window["hook_external_content_source"] or {"subagent", "cron"} & {
            *window["session_key"].split(":")
        }:
            return None
        if window["reason"] in _COPY_REASONS:
            session = window["previous_session_id"] or session
    return session


def entries_from(database: sqlite3.Connection, session: str, start: int) -> dict[int, Entry]:
    """The session's entries from `start` on, keyed by sequence number."""
    query = f"{_ENTRIES} WHERE session_id = ? AND seq >= ? ORDER BY seq"
    return {row["seq"]: _entry(database, row) for row in database.execute(query, (session, start))}


def entries_before(database: sqlite3.Connection, session: str, end: float) -> Iterator[Entry]:
    """The session's entries before `end`, newest first, read lazily."""
    query = f"{_ENTRIES} WHERE session_id = ? AND seq < ? ORDER BY seq DESC"
    return (_entry(database, row) for row in database.execute(query, (session, end)))


def channel_of(database: sqlite3.Connection, session: str) -> str | None:
    window = database.execute("SELECT * FROM session_windows WHERE session_id = ?", (session,)).fetchone()
    return dict(window).get("channel") if window else None


def folder_of(database: sqlite3.Connection, session: str) -> str | None:
    query = "SELECT event_json FROM transcript_events WHERE session_id = ? ORDER BY seq LIMIT 1"
    row = database.execute(query, (session,)).fetchone()
    folder: str | None = json.loads(row[0]).get("cwd") if row and row[0] else None
    return folder


def _entry(database: sqlite3.Connection, row: sqlite3.Row) -> Entry:
    column = "event_zstd" if row["is_packed"] else "event_json"
    with open_cell(database, "transcript_events", column, row["rowid"]) as cell:
        entry: Entry = _unpacked(cell) if row["is_packed"] else read_json(cell.read)
    return entry


def _unpacked(packed: Any) -> Any:
    # The standard library has no Zstandard before Python 3.14. Only a turn with a long entry pays for it.
    import zstandard

    stream = zstandard.ZstdDecompressor().stream_reader(packed, closefd=False)

    def read(size: int) -> bytes:
        chunk = stream.read(size)
        if stream.tell() > _UNPACKED_BYTES:
            raise ValueError(f"an entry is past the limit of {_UNPACKED_BYTES >> 30} GiB")
        return chunk

    try:
        return read_json(read)
    except zstandard.ZstdError:
        raise ValueError("an entry is damaged") from None
