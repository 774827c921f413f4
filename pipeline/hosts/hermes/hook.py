"""Hermes's plugin events. What was said is read from its database, which holds a turn by the time it ends."""

import os
from typing import Any

from afterturn.pipeline.hosts.bridge import Bridge
from afterturn.pipeline.hosts.database import reading
from afterturn.pipeline.hosts.hermes.rows import is_summary, messages_of, skills_of, text_of, words_of
from afterturn.pipeline.hosts.hermes.sessions import is_attended, new_rows, session_of, stored_rows


def handle(payload: dict[str, Any], bridge: Bridge) -> str:
    if payload["event"] == "load":
        bridge.mirror_skills(os.path.join(payload["state"], "skills"), None)
    elif payload["event"] == "pre_llm_call":
        words = words_of(text_of(payload["prompt"]))
        return words and bridge.recall(words, _folder(payload))
    else:
        _publish(payload, bridge)
    return ""


def _folder(payload: dict[str, Any]) -> str | None:
    """A resumed session stays with the store that it began in."""
    if not os.path.exists(path := os.path.join(payload["state"], "state.db")):
        return None
    with reading(path) as database:
        return (session_of(database, payload["session"]) or {}).get("cwd")


def _publish(payload: dict[str, Any], bridge: Bridge) -> None:
    name = payload["session"]
    with reading(os.path.join(payload["state"], "state.db")) as database:
        session = session_of(database, name)
        if session is None or not is_attended(session):
            return
        after = bridge.place(name).get("row", 0)
        stored = stored_rows(database, name, after)
        rows = new_rows(database, session, stored, after)
    # Only a memory provider is told of a compaction. The rows that it puts aside stay, so it is found here.
    kind = "compaction" if any(map(is_summary, stored)) else "turn_end"
    events, last = [], stored[-1]["id"] if stored else after
    if messages := messages_of(rows):
        event = {"kind": kind, "session": name, "at": messages[-1]["at"], "messages": messages}
        events.append({**event, "outcome": {"skills": skills_of(rows)}})
    if payload["event"] == "on_session_finalize":
        # The id tells this pause from the session's last one.
        events.append({"kind": "idle", "session": name, "id": f"idle-{last}"})
    bridge.publish(events, session.get("cwd"), {name: {"row": last}})
