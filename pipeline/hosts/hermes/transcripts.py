"""Hermes's `state.db`, and what `hermes sessions export` writes, for backfill."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from afterturn.pipeline.client.files import Rejection
from afterturn.pipeline.client.records import read_records
from afterturn.pipeline.hosts.hermes.rows import Row, messages_of, originals
from afterturn.pipeline.hosts.hermes.sessions import is_attended, new_rows, stored_rows
from afterturn.pipeline.hosts.stored import events_of, has_column, opening, reading

_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError)


def recognises(path: Path) -> bool:
    line = opening(path)
    exported = all(key in line for key in (b'"source":', b'"parent_session_id":', b'"tool_call_count":'))
    return (line.startswith(b"{") and exported) or _is_database(path)


def read(path: Path) -> Iterator[dict[str, Any] | Rejection]:
    return _stored(path) if _is_database(path) else _exported(path)


def _is_database(path: Path) -> bool:
    return has_column(path, "sessions", "tool_call_count") and has_column(path, "messages", "tool_name")


def _stored(path: Path) -> Iterator[dict[str, Any] | Rejection]:
    try:
        with reading(path) as database:
            sessions = map(dict, database.execute("SELECT * FROM sessions ORDER BY started_at"))
            for session in filter(is_attended, sessions):
                try:
                    yield from _events(
                        session, new_rows(database, session, stored_rows(database, session["id"]))
                    )
                except _MALFORMED:
                    yield Rejection(0, f"session {session['id']} holds a malformed message")
    except sqlite3.Error as error:
        yield Rejection(0, f"the database cannot be read: {error.sqlite_errorname}")


def _exported(path: Path) -> Iterator[dict[str, Any] | Rejection]:
    with path.open("rb") as stream:
        for line, record in read_records(stream):
            session: Any = record
            try:
                if is_attended(session):
                    yield from _events(session, originals(session["messages"], []))
            except _MALFORMED:
                yield Rejection(line, "not a session as Hermes exports it")


def _events(session: Row, rows: list[Row]) -> Iterator[dict[str, Any]]:
    return events_of(messages_of(rows), session=session["id"], agent="hermes", cwd=session.get("cwd"))
