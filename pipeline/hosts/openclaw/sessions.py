"""Sessions in an OpenClaw agent's database. Live capture and backfill both read them here, so they agree."""

import json
import sqlite3

from afterturn.pipeline.hosts.pi.entries import Entry

_ENTRY_BYTES = 64 << 20
_COPYING = ("compaction", "fork", "rewind", "switch", "recovery")


def name_of(database: sqlite3.Connection, session: str) -> str | None:
    """A session that began as a copy goes by its original's name. None if a program writes its prompts."""
    query, visited = "SELECT * FROM session_windows WHERE session_id = ?", set()
    while session not in visited and (window := database.execute(query, (session,)).fetchone()):
        visited.add(session)
        if window["hook_external_content_source"] or {"subagent", "cron"} & {
            *window["session_key"].split(":")
        }:
            return None
        if window["reason"] in _COPYING:
            session = window["previous_session_id"] or session
    return session


def entries_from(database: sqlite3.Connection, session: str, start: int) -> dict[int, Entry]:
    """By their number in the session."""
    query = "SELECT * FROM transcript_events WHERE session_id = ? AND seq >= ? ORDER BY seq"
    return {
        row["seq"]: json.loads(row["event_json"] or _unpacked(row["event_zstd"]))
        for row in database.execute(query, (session, start))
    }


def folder_of(database: sqlite3.Connection, session: str) -> str | None:
    query = "SELECT event_json FROM transcript_events WHERE session_id = ? ORDER BY seq LIMIT 1"
    row = database.execute(query, (session,)).fetchone()
    folder: str | None = json.loads(row[0]).get("cwd") if row and row[0] else None
    return folder


def _unpacked(packed: bytes) -> bytes:
    # The standard library has no Zstandard before Python 3.14. Only a turn with a long entry pays for it.
    import zstandard

    try:
        entry = zstandard.ZstdDecompressor().stream_reader(packed).read(_ENTRY_BYTES + 1)
    except zstandard.ZstdError:
        raise ValueError("an entry is damaged") from None
    if len(entry) > _ENTRY_BYTES:
        raise ValueError(f"an entry is past the limit of {_ENTRY_BYTES >> 20} MiB")
    return entry
