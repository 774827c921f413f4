"""What the records of a Codex rollout mean. Only what a person typed is the user's. Standard library only."""

from __future__ import annotations

import os

from afterturn.pipeline.hosts.command_hooks.turns import (
    blocks_of,
    inside,
    is_prompt,
    skills_read,
    table,
    tag_of,
)
from afterturn.pipeline.ids import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from afterturn.pipeline.hosts.command_hooks.turns import Json, Records

HOST = "codex"

_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_WRAPPERS = frozenset(
    """skill user_shell_command turn_aborted user_action hook_prompt image /image permissions collaboration_mode
    recommended_plugins""".split()
)
_WRAPPER_ENDINGS = ("_context", "_instructions", "_notification")
_NOTICES = (
    "# AGENTS.md instructions",
    "Another language model started to solve this problem",
    "You were originally given instructions from a user over one or more turns",
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of unified exec processes",
    "Warning: Your account was flagged",
)
_EDITOR_CONTEXT = ("# Context from my IDE setup", "# Files mentioned by the user", "# In app browser")
_REQUEST = "## My request for Codex:"


def skills_folder() -> str:
    return os.path.expanduser("~/.agents/skills")


def opening(record: Json) -> Json | None:
    if record.get("type") == "session_meta":
        meta = table(record.get("payload"))
        subagent = "subagent" in table(meta.get("source"))
        return {"session": meta.get("id"), "cwd": meta.get("cwd"), "subagent": subagent}
    # The oldest rollouts open with the bare facts, and hold bare items.
    is_bare = record.keys() >= {"id", "timestamp", "instructions"} and "type" not in record
    return {"session": record["id"]} if is_bare else None


def message(position: int, record: Json) -> Json | None:
    item, at = _item(record), record.get("timestamp")
    kind, role, call = item.get("type"), item.get("role"), item.get("call_id")
    said: Json
    if kind in _CALLS:
        arguments = item.get("arguments") or item.get("input") or item.get("action")
        calls = [{"id": call, "name": item.get("name") or "local_shell", "arguments": arguments}]
        said = {"role": "assistant", "content": "", "tool_calls": calls}
    elif kind in _RESULTS:
        said = {"role": "tool", "content": item.get("output"), "tool_call_id": call}
    elif kind == "message" and role in ("user", "assistant"):
        parts = [_text(block, role == "user") for block in blocks_of(item.get("content"))]
        if not (text := "\n".join(filter(None, parts))):
            return None
        said = {"role": role, "content": text}
    else:
        return None
    return said | {"at": at, "id": digest(at or position, kind, call or said["content"])}


def skills(record: Json) -> list[str]:
    item = _item(record)
    if item.get("type") in _CALLS and item.get("name") != "apply_patch":
        return skills_read(item)
    texts = [str(block.get("text")) for block in blocks_of(item.get("content")) if item.get("role") == "user"]
    return [name for text in texts if tag_of(text) == "skill" and (name := inside(text, "name"))]


def abandoned(records: Records) -> set[int]:
    turns: list[list[int]] = []
    dropped: set[int] = set()
    for position, record in records:
        payload, said = table(record.get("payload")), message(position, record)
        if payload.get("type") == "thread_rolled_back" and isinstance(count := payload.get("num_turns"), int):
            for _ in range(min(count, len(turns))):
                dropped.update(turns.pop())
        elif said and is_prompt(said):
            turns.append([position])
        elif turns:
            turns[-1].append(position)
    return dropped


def _item(record: Json) -> Json:
    """`event_msg` records repeat the items, and `compacted` ones repeat or summarise them."""
    return table(record.get("payload")) if record.get("type") == "response_item" else record


def _text(block: Json, is_users: bool) -> str:
    if block.get("type") == "input_image":
        return "[image]"
    text = str(block.get("text") or "").strip()
    if not is_users:
        return text
    if text.startswith(_EDITOR_CONTEXT):
        return text.rpartition(_REQUEST)[2].strip() if _REQUEST in text else ""
    tag = tag_of(text)
    is_wrapped = (tag in _WRAPPERS or tag.endswith(_WRAPPER_ENDINGS)) and text.endswith(">")
    return "" if is_wrapped or text.startswith(_NOTICES) else text
