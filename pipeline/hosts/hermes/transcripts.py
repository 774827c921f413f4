"""Hermes's `state.db`, and what `hermes sessions export` writes, for backfill."""

import sqlite3
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from afterturn.pipeline.events.files import Rejection
from afterturn.pipeline.hosts.database import has_column
from afterturn.pipeline.hosts.hermes.rows import Row, messages_of, originals
from afterturn.pipeline.hosts.hermes.senders import is_shared, with_users
from afterturn.pipeline.hosts.hermes.sessions import (
    LINEAGE_COLUMNS,
    is_attended,
    new_rows,
    session_of,
    stored_rows,
    with_peer,
)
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


def _stored(database: sqlite3.Connection, row: sqlite3.Row) -> Iterator[dict[str, Any] | Rejection]:
    if is_attended(session := with_peer(partial(session_of, database), dict(row))):
        yield from _events(session, new_rows(database, session, stored_rows(database, session["id"])))


def _exported(path: Path) -> Iterator[dict[str, Any] | Rejection]:
    peers: dict[object, Row] = {}
    for _, record in records_in(path):
        if not isinstance(record, Rejection):
            peers[str(record.get("id"))] = {key: record.get(key) for key in LINEAGE_COLUMNS}
    for line, session in records_in(path):
        try:
            if isinstance(session, Rejection):
                yield session
            elif is_attended(session):
                yield from _events(with_peer(peers.get, session), originals(session["messages"], []))
        except MALFORMED:
            yield Rejection(line, "not a session as Hermes exports it")


def _events(session: Row, rows: list[Row]) -> Iterator[dict[str, Any] | Rejection]:
    messages = with_users(session, messages_of(rows))
    # Under any user, or none, these would be served to someone who did not say them.
    if is_shared(session) and not all(message["user"] for message in messages):
        messages = [message for message in messages if message["user"]]
        cause = "several people share it, and only the plugin learns who sent each turn"
        yield Rejection(0, f"the turns of session {session['id']} that name no sender are left out: {cause}")
    yield from parts_of(messages, session=session["id"], agent="hermes", cwd=session.get("cwd"))
