"""Parses Claude Code's transcript records. Only text that a person typed counts as the user's.

This module implements `command_hooks.turns.Dialect`. Standard library only.
"""

from __future__ import annotations

import os

from afterturn.pipeline.hosts.command_hooks.turns import (
    as_dict,
    blocks_of,
    is_prompt,
    skills_read,
    tag_content,
    tag_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from afterturn.pipeline.hosts.command_hooks.turns import Json, Records

HOST = "claude-code"
PROJECT_SKILLS = ".claude/skills"

_HIDDEN_FLAGS = (
    "isMeta",
    "isSidechain",
    "isCompactSummary",
    "isVisibleInTranscriptOnly",
    "isApiErrorMessage",
)
"""Flags on records that are not part of the conversation."""
_INSERTED_TAGS = ("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics")
"""Tags that the host inserts into a user's message."""
_HOST_TAG_PREFIXES = tuple(
    """command- local-command- bash- task-notification agent-notification teammate-message cross-session-message
    user-prompt-submit-hook session-start-hook post-tool-use-hook""".split()
)
"""Prefixes of the tags that open a message which the host wrote in the user's role."""
_SKILL_BODY = "Base directory for this skill:"
_NOTICES = (
    "[Request interrupted by user",
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
    _SKILL_BODY,
)


def folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def skills_folder() -> str:
    return os.path.join(folder(), "skills")


def opening(record: Json) -> Json | None:
    if not (record.get("sessionId") and record.get("uuid")):
        return None
    return {"session": record["sessionId"], "cwd": record.get("cwd")}


def message(position: int, record: Json) -> Json | None:
    role, body, queued = record.get("type"), as_dict(record.get("message")), as_dict(record.get("attachment"))
    # What is typed while the agent works is kept as an attachment.
    if queued.get("type") == "queued_command" and queued.get("commandMode", "prompt") == "prompt":
        role, body = "user", {"content": queued.get("prompt")}
    if (
        any(record.get(flag) or queued.get(flag) for flag in _HIDDEN_FLAGS)
        or body.get("model") == "<synthetic>"
    ):
        return None
    blocks = blocks_of(body.get("content"))
    texts = [str(block.get("text") or "") for block in blocks if block.get("type") == "text"]
    known = {"id": record.get("uuid"), "at": record.get("timestamp"), "session": record.get("sessionId")}
    if role == "assistant":
        text, calls = "\n".join(texts).strip(), _calls(blocks)
        return {"role": role, "content": text, "tool_calls": calls, **known} if text or calls else None
    if role != "user":
        return None
    if results := [block for block in blocks if block.get("type") == "tool_result"]:
        return {"role": "user", "content": results, **known}
    if as_dict(record.get("origin") or queued.get("origin")).get("kind", "human") != "human":
        return None
    notes = [f"[{block['type']}]" for block in blocks if block.get("type") in ("image", "document")]
    text = "\n".join(filter(None, [*map(_typed, texts), *notes]))
    return {"role": "user", "content": text, **known} if text else None


def skills(record: Json) -> list[str]:
    if record.get("isSidechain"):
        return []
    blocks, names = blocks_of(as_dict(record.get("message")).get("content")), []
    for call in _calls(blocks):
        given = as_dict(call.get("input"))
        if call.get("name") == "Skill":
            names.append(str(given.get("skill") or given.get("command") or "").lstrip("/"))
        elif call.get("name") in ("Read", "Bash"):
            names += skills_read(given)
    for block in blocks if record.get("isMeta") else []:
        if (text := str(block.get("text"))).startswith(_SKILL_BODY):
            names.append(text.partition("\n")[0].strip().rstrip("/").rpartition("/")[2])
    return [name for name in names if name]


def abandoned(records: Records) -> set[int]:
    """The positions of records that a rewind discarded.

    Those are prompts that are not ancestors of the last record, and their descendants. Parallel tool calls also
    branch off the main line, but are kept.
    """
    parents: dict[str, str] = {}
    chain, previous, leaf = [], "", ""
    for position, record in records:
        if not (uuid := str(record.get("uuid") or "")) or record.get("isSidechain"):
            continue
        parent = str(record.get("parentUuid") or "")
        if not parent and (record.get("subtype") == "compact_boundary" or record.get("isCompactSummary")):
            logical = str(record.get("logicalParentUuid"))
            parent = logical if logical in parents else previous
        parents.setdefault(uuid, parent)
        said = message(position, record)
        chain.append((position, uuid, record.get("type") == "user" and said is not None and is_prompt(said)))
        previous, leaf = uuid, uuid if said else leaf
    line = set()
    while leaf not in line:
        line.add(leaf)
        leaf = parents.get(leaf, leaf)
    # What never joins that line is kept: a broken chain is no sign of a rewind.
    joined, dropped = set(line), set[str]()
    for _, uuid, prompts in chain:
        if uuid not in line and parents[uuid] in joined:
            joined.add(uuid)
            if prompts or parents[uuid] in dropped:
                dropped.add(uuid)
    return {position for position, uuid, _ in chain if uuid in dropped}


def _calls(blocks: list[Json]) -> list[Json]:
    return [block for block in blocks if block.get("type") == "tool_use"]


def _typed(text: str) -> str:
    """The part of a user's message that the person typed."""
    for tag in _INSERTED_TAGS:
        first, *pieces = text.split(f"<{tag}>")
        parts = [piece.partition(f"</{tag}>") for piece in pieces]
        text = first + "".join(rest if closed else f"<{tag}>{piece}" for piece, closed, rest in parts)
    text = text.strip()
    # A command that prompts the model opens so; the host's own, such as /model, open with their name.
    if tag_of(text) == "command-message" and (arguments := tag_content(text, "command-args")):
        return f"{tag_content(text, 'command-name')} {arguments}"
    return "" if tag_of(text).startswith(_HOST_TAG_PREFIXES) or text.startswith(_NOTICES) else text
