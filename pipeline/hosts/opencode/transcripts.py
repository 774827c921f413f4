"""OpenCode's database, for backfill."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from afterturn.pipeline.events.files import Rejection
from afterturn.pipeline.hosts.database import open_read_only
from afterturn.pipeline.hosts.opencode.sessions import SESSIONS, messages_after, name_of
from afterturn.pipeline.hosts.transcripts import read_sessions
from afterturn.pipeline.hosts.turns import turns_of


def recognises(path: Path) -> bool:
    try:
        with open_read_only(path) as database:
            database.execute(f"{SESSIONS} AND id IN (SELECT session_id FROM part) LIMIT 0")
    except sqlite3.Error:
        return False
    return True


def read(path: Path) -> Iterator[dict[str, Any] | Rejection]:
    return read_sessions(path, f"{SESSIONS} ORDER BY time_created", _events)


def _events(database: sqlite3.Connection, session: sqlite3.Row) -> Iterator[dict[str, Any]]:
    messages, _ = messages_after(database, session, {})
    # No outcome: a past use of a skill would count for today's version, and perhaps twice.
    return turns_of(
        messages, outcome=None, cwd=session["directory"], session=name_of(session), agent="opencode"
    )
