"""OpenCode's sessions as chat messages, from a database that is only ever read. Standard library only."""

import json
import sqlite3
from datetime import UTC, datetime
from typing import Any

from afterturn.pipeline.hosts.clipping import read_json
from afterturn.pipeline.hosts.database import open_cell

Json = dict[str, Any]

# A subagent's "user" is the agent that started it.
SESSIONS = "SELECT id, directory, revert, time_created FROM session WHERE parent_id IS NULL"
_MESSAGES = """SELECT rowid, id, time_created FROM message
    WHERE session_id = ? AND (time_created, id) > (?, ?) ORDER BY time_created, id"""
_OLDER_SESSION_TIMES = """SELECT message.time_created FROM message JOIN session ON session.id = session_id
    WHERE session.time_created < ? AND message.time_created >= ?"""


def name_of(session: sqlite3.Row) -> str:
    return f"opencode-{session['id']}"


def messages_after(
    database: sqlite3.Connection, session: sqlite3.Row, place: Json
) -> tuple[list[Json], Json]:
    """The messages after `place`, and the new position (a message's `time` and `id`).

    Reading stops at the first message that the user has undone or that is still being written.
    """
    after = place.get("time", 0), place.get("id", "")
    undone = (json.loads(session["revert"] or "null") or {}).get("messageID")
    rows = []
    for row in database.execute(_MESSAGES, (session["id"], *after)).fetchall():
        if row["id"] == undone:
            break
        parts = database.execute("SELECT rowid FROM part WHERE message_id = ? ORDER BY id", (row["id"],))
        info = {**_data(database, "message", row["rowid"]), "id": row["id"], "created": row["time_created"]}
        rows.append((info, [_data(database, "part", rowid) for (rowid,) in parts]))
    while rows and not _is_finished(*rows[-1]):
        rows.pop()
    if not rows:
        return [], place
    copied = _copied_times(database, session["time_created"], rows[0][0]["created"])
    messages = [
        message for info, parts in rows if info["created"] not in copied for message in _read(info, parts)
    ]
    return messages, {"time": rows[-1][0]["created"], "id": rows[-1][0]["id"]}


def _data(database: sqlite3.Connection, table: str, rowid: int) -> Json:
    with open_cell(database, table, "data", rowid) as cell:
        data: Json = read_json(cell.read)
    return data


def _is_finished(info: Json, parts: list[Json]) -> bool:
    return bool(parts if info["role"] == "user" else info.get("time", {}).get("completed"))


def _copied_times(database: sqlite3.Connection, began: int, first: int) -> set[int]:
    """The times of messages that a fork copied. A fork keeps times, changes ids and does not name its origin."""
    if first >= began:
        return set()
    return {time for (time,) in database.execute(_OLDER_SESSION_TIMES, (began, first)) if time < began}


def _read(info: Json, parts: list[Json]) -> list[Json]:
    if info.get("summary") is True:  # A user's message has an object of that name.
        return []
    at = datetime.fromtimestamp(info["created"] / 1000, UTC).isoformat()
    shown = [part for part in parts if not (part.get("synthetic") or part.get("ignored"))]
    text = "\n".join(part.get("text", "[file]") for part in shown if part["type"] in ("text", "file"))
    tools = [
        part for part in parts if part["type"] == "tool" and part["state"]["status"] in ("completed", "error")
    ]
    if not (text.strip() or tools):
        return []
    calls = [{"id": t["callID"], "name": t["tool"], "arguments": t["state"].get("input")} for t in tools]
    loaded = (t["state"] for t in tools if t["tool"] == "skill" and t["state"]["status"] == "completed")
    skills = [state["input"]["name"] for state in loaded]
    said = {"id": info["id"], "role": info["role"], "content": text, "tool_calls": calls, "skills": skills}
    results = [{"id": f"{info['id']}/{number}", **_result(tool)} for number, tool in enumerate(tools)]
    return [{**message, "at": at} for message in (said, *results)]


def _result(tool: Json) -> Json:
    state = tool["state"]
    return {
        "role": "tool",
        "name": tool["tool"],
        "tool_call_id": tool["callID"],
        "content": state.get("output") or state.get("error"),
        # A command that exits with a failure still counts as completed.
        "is_error": state["status"] == "error" or bool((state.get("metadata") or {}).get("exit")),
    }
