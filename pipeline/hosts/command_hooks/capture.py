"""Handles a command hook's call. It prints only recalled context, and never blocks the host's action.

Standard library only.
"""

from __future__ import annotations

import json
import os
from functools import partial

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.hosts.command_hooks.tail import Tail
from afterturn.pipeline.hosts.command_hooks.turns import Turns, is_prompt, is_reply, session_header
from afterturn.pipeline.hosts.identity import repository_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from afterturn.pipeline.hosts.bridge import Bridge
    from afterturn.pipeline.hosts.command_hooks.turns import Dialect, Json

_KINDS = {"Stop": "turn_end", "PreCompact": "compaction", "Notification": "idle", "SessionEnd": "idle"}
# Claude Code caps context at 10,000 characters, and Codex at 2,500 tokens, which it counts as four bytes each.
_CONTEXT_BYTES = 9_600


def answer(dialect: Dialect, payload: Json, bridge: Bridge) -> str:
    name, path = payload.get("hook_event_name"), payload.get("transcript_path")
    # A subagent's prompts are its parent's words, and its report returns as a tool's result.
    if payload.get("agent_id") or payload.get("notification_type", "idle_prompt") != "idle_prompt":
        return ""
    if not payload.get("session_id"):
        raise InvalidInput("the hook's input has no session_id")
    path = os.path.expanduser(path) if path else None
    opening = _opening(dialect, path) or {}
    if opening.get("subagent"):
        return ""
    # The folder that the session began in, so that it stays in one store wherever the agent goes.
    cwd = opening.get("cwd") or payload.get("cwd")
    session = opening.get("session") or payload["session_id"]
    if name == "SessionStart":
        _mirror_skills(dialect, bridge, cwd)
        return _context(name, partial(bridge.profile, cwd))
    if name == "UserPromptSubmit":
        if not path:
            _publish_untranscribed(Turns(dialect, session), payload, "turn_end", bridge, cwd)
        prompt = str(payload.get("prompt") or "")
        return _context(name, partial(bridge.recall, prompt, cwd)) if prompt.strip() else ""
    if name in _KINDS and not path:
        _publish_untranscribed(Turns(dialect, session), payload, _KINDS[name], bridge, cwd)
    elif name in _KINDS and path and opening:
        _publish(dialect, payload, path, session, bridge, cwd)
    return ""


def _mirror_skills(dialect: Dialect, bridge: Bridge, cwd: str | None) -> None:
    """These hosts cannot be told of another folder, and the user's own is read in every repository."""
    repository = repository_of(cwd)
    folder = os.path.join(repository, dialect.PROJECT_SKILLS) if repository else dialect.skills_folder()
    try:
        bridge.mirror_skills_to(folder, repository or "", cwd)
    except OSError:
        return  # A repository may be read-only. The session still gets its profile, and skills through the tools.


def _opening(dialect: Dialect, path: str | None) -> Json | None:
    if not path or not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return session_header(dialect, Tail(file).records(0))


def _context(event: str, make_block: Callable[..., str]) -> str:
    block = make_block()
    if len(block.encode(errors="replace")) > _CONTEXT_BYTES:
        block = make_block(budget=_CONTEXT_BYTES // 4)  # A character is four bytes at most.
    output = {"hookEventName": event, "additionalContext": block}
    return json.dumps({"hookSpecificOutput": output}) if block else ""


def _publish_untranscribed(turns: Turns, payload: Json, kind: str, bridge: Bridge, cwd: str | None) -> None:
    """Publish the prompt or reply from the hook's payload, for a session that has no transcript."""
    turn = payload.get("turn_id")
    messages = [
        {"role": role, "content": text, "id": turn and digest(turn, role, text)}
        for role, field in (("user", "prompt"), ("assistant", "last_assistant_message"))
        if (text := payload.get(field))
    ]
    if messages or kind == "idle":
        bridge.publish([turns.event() | {"kind": kind, "messages": messages}], cwd)


def _publish(
    dialect: Dialect, payload: Json, path: str, session: str, bridge: Bridge, cwd: str | None
) -> None:
    """Publish the transcript's records since the saved read position."""
    kind, place = _KINDS[payload["hook_event_name"]], bridge.place(path)
    with open(path, "rb") as file:
        tail, start = Tail(file), place.get("offset", 0)
        if tail.mark(start) != place.get("mark"):
            start, place = 0, {}
        turns = Turns(dialect, session, place.get("prompt", ""))
        abandoned = dialect.abandoned(tail.records(start))
        events = list(turns.events(tail.records(start), abandoned))
        place = {"offset": tail.end, "mark": tail.mark(tail.end), "prompt": turns.prompt}

    # The file may lag behind the hook. The reply's id needs the prompt, so without it wait for the next read.
    last, reply = events[-1]["messages"] if events else [], payload.get("last_assistant_message")
    if isinstance(reply, str) and reply.strip() and any(map(is_prompt, last)) and not is_reply(last[-1]):
        last.append(turns.reply(reply))
    if events:
        events[-1]["kind"] = kind
    elif kind != "turn_end":
        events.append(turns.event() | {"kind": kind, "id": f"{kind}-{tail.end}"})
    bridge.publish(events, cwd, {path: place})
