"""What OpenCode's plugin asks for. Each message in the database is read once. Standard library only."""

import os
from typing import Any

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.hosts.bridge import Bridge

SKILLS = "~/.agents/skills"


def handle(payload: dict[str, Any], bridge: Bridge) -> str:
    return _HANDLERS[payload["event"]](payload, bridge)


def _start(payload: dict[str, Any], bridge: Bridge) -> str:
    bridge.mirror_skills(SKILLS, payload["cwd"])
    return ""


def _prompt(payload: dict[str, Any], bridge: Bridge) -> str:
    return bridge.recall(payload["prompt"], payload["cwd"])


def _capture(payload: dict[str, Any], bridge: Bridge) -> str:
    # Imported here, so that recall does not wait for them.
    from pathlib import Path

    from afterturn.pipeline.hosts.opencode.sessions import SESSIONS, messages_after, names_of
    from afterturn.pipeline.hosts.pi.capture import publish_turns
    from afterturn.pipeline.hosts.pi.turns import turns_of
    from afterturn.pipeline.hosts.stored import reading

    folder = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser() / "opencode"
    path = folder / (os.environ.get("OPENCODE_DB") or "opencode.db")
    if not path.is_file():
        raise InvalidInput(f"OpenCode's database is not at {path}; name it in OPENCODE_DB")
    kept = bridge.place(payload["session"])
    place = int(str(kept.get("time", 0))), str(kept.get("id", ""))
    with reading(path) as database:
        session = database.execute(f"{SESSIONS} AND id = ?", (payload["session"],)).fetchone()
        if session is None:
            return ""
        messages, place = messages_after(database, session, place)
    names = names_of(session)
    refusal = publish_turns(bridge, turns_of(messages, **names), payload["event"], payload["cwd"], **names)
    bridge.keep_place(payload["session"], {"time": place[0], "id": place[1]})
    if refusal:
        raise refusal
    return ""


_HANDLERS = {
    "start": _start,
    "prompt": _prompt,
    "turn_end": _capture,
    "compaction": _capture,
    "idle": _capture,
}
