"""OpenClaw's plugin events. What was said is read from its database, which holds a turn by the time it ends."""

import os
from typing import Any

from afterturn.pipeline.hosts.bridge import Bridge
from afterturn.pipeline.hosts.database import reading
from afterturn.pipeline.hosts.openclaw.entries import messages_of, words_of
from afterturn.pipeline.hosts.openclaw.sessions import entries_from, folder_of, name_of

_KINDS = {
    "agent_end": "turn_end",
    "before_compaction": "compaction",
    "before_reset": "idle",
    "session_end": "idle",
}


def handle(payload: dict[str, Any], bridge: Bridge) -> str:
    if kind := _KINDS.get(payload["event"]):
        _publish(kind, payload, bridge)
        return ""
    folder, words = payload.get("workspaceDir"), words_of(payload["prompt"])
    bridge.mirror_skills(os.path.join(payload["state"], "skills"), folder)
    return words and bridge.recall(words, folder)


def _publish(kind: str, payload: dict[str, Any], bridge: Bridge) -> None:
    session, agent = payload["sessionId"], payload.get("agentId") or payload["sessionKey"].split(":")[1]
    key = f"{agent}/{session}"
    place = bridge.place(key)
    with reading(
        os.path.join(payload["state"], "agents", agent, "agent", "openclaw-agent.sqlite")
    ) as database:
        if (name := name_of(database, session)) is None:
            return
        last = place.get("seq", 0)
        entries = entries_from(database, session, last)
        # The entry that was read last is read again, to notice a transcript that was rewritten since.
        if place and entries.pop(last, {}).get("id") != place["id"]:
            entries = entries_from(database, session, 0)
        folder = folder_of(database, session) or payload.get("workspaceDir")
    last = max(entries, default=last)
    messages = messages_of(list(entries.values()))
    skills = sorted({skill for message in messages for skill in message.get("skills", [])})
    event: dict[str, Any] = {"kind": kind, "session": name, "id": f"{session}-{last}", "messages": messages}
    if messages:
        event |= {"at": messages[-1]["at"], "outcome": {"skills": skills}}
    places = {key: {"seq": last, "id": entries[last].get("id")}} if entries else {}
    bridge.publish([event] if messages or kind != "turn_end" else [], folder, places)
