"""Handles calls from the Pi extension. Each entry of a session's file is read once. Standard library only."""

import os
from typing import Any

from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.hosts.bridge import Bridge
from afterturn.pipeline.hosts.pi.entries import typed


def handle(payload: dict[str, Any], bridge: Bridge) -> str:
    if payload["event"] == "prompt":
        return bridge.recall(typed(payload["prompt"])[0], payload["cwd"])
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
    from afterturn.pipeline.hosts.command_hooks.tail import Tail
    from afterturn.pipeline.hosts.pi.sessions import events_of, header_of, session_of
    from afterturn.pipeline.hosts.turns import with_final_event

    # There is no file before the first reply, or with `--no-session`.
    if not (header := header_of(path := payload.get("transcript") or "")):
        return
    # Pi only appends, unless it upgrades the file's format, which changes the header.
    key = digest(path, header)
    start = bridge.place(key).get("offset", 0)
    with open(path, "rb") as file:
        tail = Tail(file)
        entries = [entry for _, entry in tail.records(start if start <= os.path.getsize(path) else 0)]
    turns = events_of(header, entries)
    events = with_final_event(payload["event"], turns, session_of(header))
    bridge.publish(events, payload["cwd"], {key: {"offset": tail.end}})
