"""Sessions in Hermes's `state.db`. Live capture and backfill both read them here, so they agree."""

import sqlite3
from collections.abc import Callable
from functools import partial

from afterturn.pipeline.hosts.clipping import read_json, read_text
from afterturn.pipeline.hosts.database import open_cell
from afterturn.pipeline.hosts.hermes.rows import BLOCKS_PREFIX, Row, is_summary, originals

_UNATTENDED = ("subagent", "cron", "tool")
"""Sources whose prompts a program wrote."""
_SHORT_COLUMNS = ("id", "role", "timestamp", "tool_call_id", "tool_name", "active", "compacted")
_LONG_COLUMNS = ("content", "tool_calls")
_PEER_COLUMNS = ("user_id", "session_key", "chat_id", "chat_type", "thread_id")
LINEAGE_COLUMNS = ("id", "source", "parent_session_id", *_PEER_COLUMNS)
"""The columns that `with_peer` reads from a parent session."""

FindSession = Callable[[str | None], Row | None]


def session_of(database: sqlite3.Connection, name: str | None) -> Row | None:
    row = database.execute("SELECT * FROM sessions WHERE id = ?", (name,)).fetchone()
    return dict(row) if row else None


def with_peer(find: FindSession, session: Row) -> Row:
    """Fill in the sender and chat from an ancestor, as a session started by a compaction may lack them."""
    for known in (session, *_ancestors(find, session)):
        if known["source"] == session["source"] and any(map(known.get, _PEER_COLUMNS)):
            return session | {column: known.get(column) for column in _PEER_COLUMNS}
    return session


def _ancestors(find: FindSession, session: Row) -> list[Row]:
    lineage = {session["id"]: session}
    while (parent := find(session.get("parent_session_id"))) and parent["id"] not in lineage:
        session = lineage[parent["id"]] = parent
    return list(lineage.values())[1:]


def is_attended(session: Row) -> bool:
    """Whether a person, rather than a program, writes the session's prompts."""
    return session["source"] not in _UNATTENDED and "_delegate_from" not in str(session.get("model_config"))


def stored_rows(database: sqlite3.Connection, name: str, after: int = 0) -> list[Row]:
    """A session's rows after the id `after`, including compacted rows and excluding those the user undid."""
    present = {column["name"] for column in database.execute("PRAGMA table_info(messages)")}
    columns = [column for column in _SHORT_COLUMNS if column in present]
    columns += [f"typeof({column}) != 'null' AS {column}" for column in _LONG_COLUMNS]
    query = f"SELECT {', '.join(columns)} FROM messages WHERE session_id = ? AND id > ? ORDER BY id"
    return [
        row
        | {
            column: _long_value(database, column, row["id"]) if row[column] else None
            for column in _LONG_COLUMNS
        }
        for row in map(dict, database.execute(query, (name, after)))
        if row.get("active", 1) or row.get("compacted")
    ]


def _long_value(database: sqlite3.Connection, column: str, rowid: int) -> object:
    with open_cell(database, "messages", column, rowid) as cell:
        if column == "content" and cell.read(len(BLOCKS_PREFIX)) != BLOCKS_PREFIX.encode():
            cell.seek(0)
            return read_text(cell.read)
        return read_json(cell.read) if len(cell) else None


def new_rows(database: sqlite3.Connection, session: Row, stored: list[Row], after: int = 0) -> list[Row]:
    """The rows of `stored` that are not copies. Earlier rows are read only if copies are possible."""
    if after and not any(map(is_summary, stored)):
        return stored
    ancestors = _ancestors(partial(session_of, database), session)
    inherited = [row for parent in ancestors for row in stored_rows(database, parent["id"])]
    whole = stored_rows(database, session["id"]) if after else stored
    return [row for row in originals(whole, inherited) if row["id"] > after]
