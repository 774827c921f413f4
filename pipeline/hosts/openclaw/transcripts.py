"""An OpenClaw agent's database, and the JSON Lines of older installs, for backfill."""

import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from afterturn.pipeline.events.files import Rejection
from afterturn.pipeline.hosts.database import has_column
from afterturn.pipeline.hosts.openclaw.entries import messages_of
from afterturn.pipeline.hosts.openclaw.sessions import channel_of, entries_from, folder_of, name_of
from afterturn.pipeline.hosts.pi.entries import Entry
from afterturn.pipeline.hosts.transcripts import MALFORMED, first_line, parts_of, read_sessions, records_in

# A rewind goes on in a copy of what it keeps.
_SESSIONS = """SELECT session_id AS id FROM session_windows WHERE session_id NOT IN (
    SELECT previous_session_id FROM session_windows WHERE reason = 'rewind' AND previous_session_id != session_id
) ORDER BY created_at"""


def recognises(path: Path) -> bool:
    try:
        header = json.loads(first_line(path))
    except (ValueError, RecursionError):
        return _is_database(path)
    # Before version 4 the format is Pi's own, and only the folder tells them apart.
    return (
        isinstance(header, dict)
        and header.get("type") == "session"
        and (header.get("version") == 4 or path.absolute().match("agents/*/sessions/*"))
    )


def read(path: Path) -> Iterator[dict[str, Any] | Rejection]:
    return read_sessions(path, _SESSIONS, _stored) if _is_database(path) else _lines(path)


def _is_database(path: Path) -> bool:
    return has_column(path, "transcript_events", "event_json")


def _stored(database: sqlite3.Connection, session: sqlite3.Row) -> Iterator[dict[str, Any]]:
    if name := name_of(database, session["id"]):
        entries = list(entries_from(database, session["id"], 0).values())
        yield from _events(
            entries, name, folder_of(database, session["id"]), channel_of(database, session["id"])
        )


def _lines(path: Path) -> Iterator[dict[str, Any] | Rejection]:
    entries = list[Entry]()
    for _, record in records_in(path):
        if isinstance(record, Rejection):
            yield record
        else:
            entries.append(record)
    try:
        yield from _events(entries, entries[0]["id"], entries[0].get("cwd"))
    except MALFORMED:
        yield Rejection(0, "the session holds a malformed entry")


def _events(
    entries: list[Entry], name: str, folder: str | None, channel: str | None = None
) -> Iterator[dict[str, Any]]:
    return parts_of(messages_of(entries, channel), session=name, agent="openclaw", cwd=folder)
