"""Parses the records of a Codex rollout. Only text that a person typed counts as the user's.

This module implements `command_hooks.turns.Dialect`. Standard library only.
"""

from __future__ import annotations

import os

from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.hosts.codex.prompts import typed
from afterturn.pipeline.hosts.command_hooks.turns import (
    as_dict,
    blocks_of,
    skills_read,
    tag_content,
    tag_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from afterturn.pipeline.hosts.command_hooks.turns import Json, Records

HOST = "codex"
PROJECT_SKILLS = ".agents/skills"

_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")


def skills_folder() -> str:
    return os.path.expanduser("~/.agents/skills")


def opening(record: Json) -> Json | None:
    if record.get("type") == "session_meta":
        meta = as_dict(record.get("payload"))
        # Codex writes the prompts of its internal threads too, such as those that keep its own memory.
        subagent = bool({"subagent", "internal"} & as_dict(meta.get("source")).keys())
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
        if not (text := "\n".join(filter(None, _texts(item)))):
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
    return [name for text in texts if tag_of(text) == "skill" and (name := tag_content(text, "name"))]


def abandoned(records: Records) -> set[int]:
    """The positions of the records in turns that were rolled back."""
    turns: list[list[int]] = []
    dropped: set[int] = set()
    for position, record in records:
        payload, item = as_dict(record.get("payload")), _item(record)
        if payload.get("type") == "thread_rolled_back" and isinstance(count := payload.get("num_turns"), int):
            for _ in range(min(count, len(turns))):
                dropped.update(turns.pop())
        elif item.get("role") == "user" and _texts(item):
            # Codex counts a prompt without words as a turn too.
            turns.append([position])
        elif turns:
            turns[-1].append(position)
    return dropped


def _item(record: Json) -> Json:
    """A record's response item. Other types are not unwrapped: `event_msg` and `compacted` repeat the items."""
    return as_dict(record.get("payload")) if record.get("type") == "response_item" else record


def _texts(item: Json) -> list[str]:
    """The text of each block of a message, without the blocks that Codex added to a user's."""
    blocks = blocks_of(item.get("content"))
    kinds = as_dict(item.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds")
    if not isinstance(kinds, list) or len(kinds) != len(blocks):
        kinds = ["unknown"] * len(blocks)
    texts = []
    for block, kind in zip(blocks, kinds, strict=True):
        text = "[image]" if block.get("type") == "input_image" else str(block.get("text") or "").strip()
        if (words := typed(text, str(kind)) if item.get("role") == "user" else text) is not None:
            texts.append(words)
    return texts
