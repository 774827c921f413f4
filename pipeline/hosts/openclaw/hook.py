"""OpenClaw's plugin events. What was said is read from its database, which holds a turn by the time it ends."""

import math
import os
from contextlib import suppress
from itertools import islice
from typing import Any

from afterturn.pipeline.hosts.bridge import Bridge
from afterturn.pipeline.hosts.database import open_read_only
from afterturn.pipeline.hosts.openclaw.entries import OWN_CLIENTS, is_prompt, messages_of, sender_of, words_of
from afterturn.pipeline.hosts.openclaw.sessions import (
    channel_of,
    entries_before,
    entries_from,
    folder_of,
    name_of,
)
from afterturn.pipeline.hosts.pi.entries import Entry
from afterturn.pipeline.hosts.users import NO_SENDER, runs_by_user, user_id

_KINDS = {
    "agent_end": "turn_end",
    "before_compaction": "compaction",
    "before_reset": "idle",
    "session_end": "idle",
}


def handle(payload: dict[str, Any], bridge: Bridge) -> str:
    if kind := _KINDS.get(payload["event"]):
        _publish(kind, payload, bridge)
        if kind == "turn_end":
            _mirror_skills(payload.get("workspaceDir"), bridge)
        return ""
    if payload["event"] == "tool":
        return _call_tool(payload, bridge)
    folder, words = payload.get("workspaceDir"), words_of(payload["prompt"])
    if payload.get("first"):
        _mirror_skills(folder, bridge)
    if not words:
        return ""
    user = _channel_sender(payload) or _signed_in(payload, words)
    return bridge.recall(words, folder, user=user, first=bool(payload.get("first")))


def _mirror_skills(workspace: str | None, bridge: Bridge) -> None:
    """With a server this is a request, so only a session's first prompt waits for it."""
    if workspace:
        with suppress(OSError):  # A workspace may be read-only.
            bridge.mirror_skills_to(
                os.path.join(workspace, "skills"), workspace, workspace, several_users=True
            )


def _call_tool(payload: dict[str, Any], bridge: Bridge) -> str:
    if (user := _channel_sender(payload)) is None:
        if not (session := payload.get("sessionId")):
            return NO_SENDER
        with open_read_only(_database_path(payload)) as database:
            prompt = next(filter(is_prompt, entries_before(database, session, math.inf)), None)
            if prompt is None or name_of(database, session) is None:
                return NO_SENDER
            user = sender_of(prompt, channel_of(database, session))
    return bridge.call_tool(payload, payload.get("workspaceDir"), user)


def _agent(payload: dict[str, Any]) -> str:
    return str(payload.get("agentId") or payload["sessionKey"].split(":")[1])


def _database_path(payload: dict[str, Any]) -> str:
    return os.path.join(payload["state"], "agents", _agent(payload), "agent", "openclaw-agent.sqlite")


def _channel_sender(payload: dict[str, Any]) -> str | None:
    """For the gateway's own clients the plugin is given the id of the app, and not of a person."""
    channel = payload.get("channel")
    return None if channel == OWN_CLIENTS else user_id(channel, payload.get("senderId"))


def _signed_in(payload: dict[str, Any], words: str) -> str | None:
    """Someone who signed in to the gateway's own clients is named only in the stored copy of their prompt."""
    if not (payload.get("sessionId") and os.path.exists(path := _database_path(payload))):
        return None
    with open_read_only(path) as database:
        entries = entries_before(database, payload["sessionId"], math.inf)
        latest = next((entry for entry in entries if entry.get("type") == "message"), {})
        messages = messages_of([latest], channel_of(database, payload["sessionId"]))
    return messages[0]["user"] if is_prompt(latest) and messages and messages[0]["content"] == words else None


def _publish(kind: str, payload: dict[str, Any], bridge: Bridge) -> None:
    session = payload["sessionId"]
    key = f"{_agent(payload)}/{session}"
    place = bridge.place(key)
    with open_read_only(_database_path(payload)) as database:
        if (name := name_of(database, session)) is None:
            return
        last = place.get("seq", 0)
        entries = entries_from(database, session, last)
        # The entry that was read last is read again, to notice a transcript that was rewritten since.
        if place and entries.pop(last, {}).get("id") != place["id"]:
            entries = entries_from(database, session, 0)
        folder = folder_of(database, session) or payload.get("workspaceDir")
        channel = channel_of(database, session)
        earlier = entries_before(database, session, min(entries, default=math.inf))
        earlier_users = (sender_of(entry, channel) for entry in earlier if is_prompt(entry))
        if kind != "turn_end":
            users = list(earlier_users)  # A compaction or a pause concerns all who spoke in the session.
        else:
            first = next((entry for entry in entries.values() if "message" in entry), None)
            # The prompt of a reply may have been published already, before a compaction.
            users = list(islice(earlier_users, 1)) if first and not is_prompt(first) else []
    last = max(entries, default=last)
    runs = runs_by_user(messages_of(list(entries.values()), channel, users[0] if users else None))
    if kind == "turn_end" and runs and runs[-1][0] is None and (sender := _channel_sender(payload)):
        runs[-1:] = _latest_turn_by(sender, runs[-1][1])
    common = {"session": name, "id": f"{session}-{last}"}
    events = [{**common, **_turns(user, messages)} for user, messages in runs]
    if kind != "turn_end":
        latest = {event["user"]: event for event in events}
        for event in latest.values():
            event["kind"] = kind
        silent = [user for user in dict.fromkeys(users or ([] if runs else [None])) if user not in latest]
        events += [{**common, "kind": kind, "user": user, "messages": []} for user in silent]
    places = {key: {"seq": last, "id": entries[last].get("id")}} if entries else {}
    bridge.publish(events, folder, places)


def _latest_turn_by(sender: str, messages: list[Entry]) -> list[tuple[str | None, list[Entry]]]:
    """OpenClaw stores no sender in some direct chats, such as one's own on WhatsApp, but tells the plugin."""
    start = max((number for number, message in enumerate(messages) if message["role"] == "user"), default=0)
    return [(user, run) for user, run in ((None, messages[:start]), (sender, messages[start:])) if run]


def _turns(user: str | None, messages: list[Entry]) -> dict[str, Any]:
    skills = sorted({skill for message in messages for skill in message.get("skills", [])})
    event = {"kind": "turn_end", "user": user, "at": messages[-1]["at"], "messages": messages}
    return {**event, "outcome": {"skills": skills}}
