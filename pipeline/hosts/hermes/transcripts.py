"""Hermes's `state.db`, and what `hermes sessions export` writes, for backfill."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from afterturn.pipeline.client.files import Rejection
from afterturn.pipeline.hosts.database import has_column
from afterturn.pipeline.hosts.hermes.rows import Row, messages_of, originals
from afterturn.pipeline.hosts.hermes.sessions import is_attended, new_rows, stored_rows
from afterturn.pipeline.hosts.transcripts import MALFORMED, first_line, parts_of, read_sessions, records_in

_SESSIONS = "SELECT * FROM sessions ORDER BY started_at"


def recognises(path: Path) -> bool:
    line = first_line(path)
    exported = all(key in line for key in (b'"source":', b'"parent_session_id":', b'"tool_call_count":'))
    return (line.startswith(b"{") and exported) or _is_database(path)


def read(path: Path) -> Iterator[dict[str, Any] | Rejection]:
    return read_sessions(path, _SESSIONS, _stored) if _is_database(path) else _exported(path)


def _is_database(path: Path) -> bool:
    return has_column(path, "sessions", "tool_call_count") and has_column(path, "messages", "tool_name")


def _stored(database: sqlite3.Connection, row: sqlite3.Row) -> Iterator[dict[str, Any]]:
    if is_attended(session := dict(row)):
        yield from _events(session, new_rows(database, session, stored_rows(database, session["id"])))


def _exported(path: Path) -> Iterator[dict[str, Any] | Rejection]:
    for line, session in records_in(path):
        try:
            if isinstance(session, Rejection):
                yield session
            elif is_attended(session):
                yield from _events(session, originals(session["messages"], []))
        except MALFORMED:
            yield Rejection(line, "not a session as Hermes exports it")


def _events(session: Row, rows: list[Row]) -> Iterator[dict[str, Any]]:
    return parts_of(messages_of(rows), session=session["id"], agent="hermes", cwd=session.get("cwd"))
