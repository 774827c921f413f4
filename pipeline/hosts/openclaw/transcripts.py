"""An OpenClaw agent's database, and the JSON Lines of older installs, for backfill."""

import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from afterturn.pipeline.client.files import Rejection
from afterturn.pipeline.client.records import read_records
from afterturn.pipeline.hosts.openclaw.entries import messages_of
from afterturn.pipeline.hosts.openclaw.sessions import entries_from, folder_of, name_of
from afterturn.pipeline.hosts.pi.entries import Entry
from afterturn.pipeline.hosts.stored import events_of, has_column, opening, reading

# A rewind goes on in a copy of what it keeps.
_SESSIONS = """SELECT session_id FROM session_windows WHERE session_id NOT IN (
    SELECT previous_session_id FROM session_windows WHERE reason = 'rewind' AND previous_session_id != session_id
) ORDER BY created_at"""
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError)


def recognises(path: Path) -> bool:
    try:
        header = json.loads(opening(path))
    except (ValueError, RecursionError):
        return _is_database(path)
    # Before version 4 the format is Pi's own, and only the folder tells them apart.
    return (
        isinstance(header, dict)
        and header.get("type") == "session"
        and (header.get("version") == 4 or path.absolute().match("agents/*/sessions/*"))
    )


def read(path: Path) -> Iterator[dict[str, Any] | Rejection]:
    return _stored(path) if _is_database(path) else _lines(path)


def _is_database(path: Path) -> bool:
    return has_column(path, "transcript_events", "event_json")


def _stored(path: Path) -> Iterator[dict[str, Any] | Rejection]:
    try:
        with reading(path) as database:
            for (session,) in database.execute(_SESSIONS):
                try:
                    if name := name_of(database, session):
                        entries = list(entries_from(database, session, 0).values())
                        yield from _events(entries, name, folder_of(database, session))
                except _MALFORMED:
                    yield Rejection(0, f"session {session} holds a malformed entry")
    except sqlite3.Error as error:
        yield Rejection(0, f"the database cannot be read: {error.sqlite_errorname}")


def _lines(path: Path) -> Iterator[dict[str, Any] | Rejection]:
    entries = list[Entry]()
    with path.open("rb") as stream:
        for line, record in read_records(stream):
            if isinstance(record, dict):
                entries.append(record)
            else:
                yield Rejection(line, "not an entry as OpenClaw writes it")
    try:
        yield from _events(entries, entries[0]["id"], entries[0].get("cwd"))
    except _MALFORMED:
        yield Rejection(0, "the session holds a malformed entry")


def _events(entries: list[Entry], name: str, folder: str | None) -> Iterator[dict[str, Any]]:
    return events_of(messages_of(entries), session=name, agent="openclaw", cwd=folder)
