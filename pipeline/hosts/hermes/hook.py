"""Hermes's plugin events. What was said is read from its database, which holds a turn by the time it ends."""

import os
import sqlite3
from functools import partial
from typing import Any

from afterturn.pipeline.hosts.bridge import Bridge
from afterturn.pipeline.hosts.database import open_read_only
from afterturn.pipeline.hosts.hermes.rows import Row, is_summary, messages_of, skills_of, text_of, words_of
from afterturn.pipeline.hosts.hermes.senders import is_shared, sender_and_words, user_of, with_users
from afterturn.pipeline.hosts.hermes.sessions import is_attended, new_rows, session_of, stored_rows, with_peer
from afterturn.pipeline.hosts.users import NO_SENDER, runs_by_user, user_id


def handle(payload: dict[str, Any], bridge: Bridge) -> str:
    if payload["event"] == "load":
        return bridge.mirror_skills(None, several_users=True)
    if payload["event"] == "pre_llm_call":
        return _recall(payload, bridge)
    if payload["event"] == "tool":
        return _call_tool(payload, bridge)
    _publish(payload, bridge)
    return ""


def _session(database: sqlite3.Connection, name: str) -> Row | None:
    session = session_of(database, name)
    return session and with_peer(partial(session_of, database), session)


def _senders(payload: dict[str, Any]) -> list[str]:
    """The users who sent the turn or, when a session closes, any of its turns."""
    return [user for platform, sender in payload.get("senders", []) if (user := user_id(platform, sender))]


def _unnamed_sender(session: Row, bridge: Bridge) -> str | None:
    """The user for a group's turn that has no sender: the chat, so that it is not taken for a member's."""
    if not is_shared(session):
        return None
    return bridge.user or user_id(session["source"], f"chat:{session.get('chat_id') or session['id']}")


def _turn(payload: dict[str, Any], bridge: Bridge) -> tuple[Row, str | None, str]:
    """The running turn's session, its user, and what they typed."""
    session: Row = {}
    if os.path.exists(path := os.path.join(payload["state"], "state.db")):
        with open_read_only(path) as database:
            session = _session(database, payload["session"]) or {}
    recorded, words = sender_and_words(session, words_of(text_of(payload["prompt"])))
    return session, next(iter(_senders(payload)), recorded) or _unnamed_sender(session, bridge), words


def _call_tool(payload: dict[str, Any], bridge: Bridge) -> str:
    session, user, _ = _turn(payload, bridge)
    if user is None and session and not is_attended(session):
        return NO_SENDER
    return bridge.call_tool(payload, session.get("cwd"), user)


def _recall(payload: dict[str, Any], bridge: Bridge) -> str:
    session, user, words = _turn(payload, bridge)
    # A resumed session stays with the store that it began in.
    return words and bridge.recall(words, session.get("cwd"), user=user, first=bool(payload.get("first")))


def _publish(payload: dict[str, Any], bridge: Bridge) -> None:
    name, is_closing = payload["session"], payload["event"] == "on_session_finalize"
    with open_read_only(os.path.join(payload["state"], "state.db")) as database:
        session = _session(database, name)
        if session is None or not is_attended(session):
            return
        after = bridge.place(name).get("row", 0)
        stored = stored_rows(database, name, after)
        rows = new_rows(database, session, stored, after)
    senders, last = _senders(payload), stored[-1]["id"] if stored else after
    sender = None if is_closing else next(iter(senders), None)
    unnamed = None if is_closing else _unnamed_sender(session, bridge)
    messages = with_users(session, messages_of(rows), sender, unnamed)
    events: list[Row] = []
    for user, run in runs_by_user(messages):
        # A group's earlier turns that name no sender are left out, as in backfill: they may be anyone's.
        if user is None and is_shared(session):
            continue
        events.append(
            {"kind": "turn_end", "session": name, "user": user, "at": run[-1]["at"], "messages": run}
        )
    if events:
        events[-1]["outcome"] = {"skills": skills_of(rows)}
        # Only a memory provider is told of a compaction. The rows that it puts aside stay, so it is found here.
        if any(map(is_summary, stored)):
            events[-1]["kind"] = "compaction"
    if is_closing:
        # The id tells this pause from the session's last one.
        idle = {"kind": "idle", "session": name, "id": f"idle-{last}"}
        events += [{**idle, "user": user} for user in senders] or [{**idle, "user": user_of(session)}]
    bridge.publish(events, session.get("cwd"), {name: {"row": last}})
