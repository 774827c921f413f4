"""Sessions in Hermes's `state.db`. Live capture and backfill both read them here, so they agree."""

import sqlite3

from afterturn.pipeline.hosts.hermes.rows import Row, is_summary, originals

_UNATTENDED = ("subagent", "cron", "tool")
"""Sources whose prompts a program wrote."""


def session_of(database: sqlite3.Connection, name: str | None) -> Row | None:
    row = database.execute("SELECT * FROM sessions WHERE id = ?", (name,)).fetchone()
    return dict(row) if row else None


def is_attended(session: Row) -> bool:
    return session["source"] not in _UNATTENDED and "_delegate_from" not in str(session.get("model_config"))


def stored_rows(database: sqlite3.Connection, name: str, after: int = 0) -> list[Row]:
    """With what a compaction put aside, without what the user took back."""
    found = database.execute(
        "SELECT * FROM messages WHERE session_id = ? AND id > ? ORDER BY id", (name, after)
    )
    return [row for row in map(dict, found) if row.get("active", 1) or row.get("compacted")]


def new_rows(database: sqlite3.Connection, session: Row, stored: list[Row], after: int = 0) -> list[Row]:
    """Those of the rows stored past `after` that are no copies. Earlier rows are read only to tell copies."""
    if after and not any(map(is_summary, stored)):
        return stored
    inherited, visited, parent = list[Row](), {session["id"]}, session
    while (found := session_of(database, parent.get("parent_session_id"))) and found["id"] not in visited:
        parent = found
        visited.add(parent["id"])
        inherited += stored_rows(database, parent["id"])
    whole = stored_rows(database, session["id"]) if after else stored
    return [row for row in originals(whole, inherited) if row["id"] > after]
