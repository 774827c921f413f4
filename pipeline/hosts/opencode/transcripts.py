"""OpenCode's database, for backfill. A session that cannot be read costs the others nothing."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from afterturn.pipeline.client.files import Rejection
from afterturn.pipeline.hosts.opencode.sessions import BEGINNING, SESSIONS, messages_after, names_of
from afterturn.pipeline.hosts.pi.turns import turns_of
from afterturn.pipeline.hosts.stored import reading


def recognises(path: Path) -> bool:
    try:
        with reading(path) as database:
            database.execute(f"{SESSIONS} AND id IN (SELECT session_id FROM part) LIMIT 0")
    except sqlite3.Error:
        return False
    return True


def read(path: Path) -> Iterator[dict[str, Any] | Rejection]:
    with reading(path) as database:
        for session in database.execute(f"{SESSIONS} ORDER BY time_created").fetchall():
            try:
                messages, _ = messages_after(database, session, BEGINNING)
            except (sqlite3.Error, ValueError, KeyError, TypeError):
                yield Rejection(0, f"session {session['id']} is damaged, or in a format that is not known")
            else:
                # No outcome: a past use of a skill would count for today's version, and perhaps twice.
                yield from turns_of(messages, outcome=None, cwd=session["directory"], **names_of(session))
