"""Handles calls from the OpenCode plugin. Each message in the database is read once. Standard library only."""

import os
from typing import Any

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.hosts.bridge import Bridge


def handle(payload: dict[str, Any], bridge: Bridge) -> str:
    if payload["event"] == "prompt":
        return bridge.recall(payload["prompt"], payload["cwd"])
    if payload["event"] == "tool":
        return bridge.call_tool(payload, payload["cwd"])
    if payload["event"] == "session_start":
        return bridge.profile(payload["cwd"])
    if payload["event"] == "start":
        return bridge.mirror_skills(payload["cwd"])
    _publish(payload, bridge)
    return ""


def _publish(payload: dict[str, Any], bridge: Bridge) -> None:
    # Imported here, so that recall does not wait for them.
    from pathlib import Path

    from afterturn.pipeline.hosts.database import open_read_only
    from afterturn.pipeline.hosts.opencode.sessions import SESSIONS, messages_after, name_of
    from afterturn.pipeline.hosts.turns import turns_of, with_final_event

    folder = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser() / "opencode"
    path = folder / (os.environ.get("OPENCODE_DB") or "opencode.db")
    if not path.is_file():
        raise InvalidInput(f"OpenCode's database is not at {path}; name it in OPENCODE_DB")
    key = payload["session"]
    with open_read_only(path) as database:
        session = database.execute(f"{SESSIONS} AND id = ?", (key,)).fetchone()
        if session is None:
            return
        messages, place = messages_after(database, session, bridge.place(key))
    name = name_of(session)
    events = with_final_event(payload["event"], turns_of(messages, session=name), name)
    bridge.publish(events, payload["cwd"], {key: place})
