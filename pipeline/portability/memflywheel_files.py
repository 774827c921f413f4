"""Parsing MemFlywheel's memory files and trace lines into redacted memories and sources."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from afterturn.contracts.candidates import Kind, Label
from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.events import Source, ToolCall
from afterturn.contracts.memories import Memory
from afterturn.pipeline.events.fields import parse_time, sanitize_text
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.store.layout import memory_path
from afterturn.pipeline.store.typed_times import typed_time

TYPES: dict[str, tuple[Kind, Label]] = {
    "identity": ("fact", "identity"),
    "preference": ("fact", "preference"),
    "style": ("instruction", "style"),
    "workflow": ("instruction", "workflow"),
    "context": ("fact", "context"),
    "ambient": ("fact", "context"),
}

Reference = tuple[str, int, int]
"""A trace's name, and its first and last line."""

_LINES = re.compile(r"\.jsonl#L(\d{1,9})(?:-L?(\d{1,9}))?$", re.IGNORECASE)


def read_memory(text: str, path: str, saved: datetime) -> tuple[Memory, list[Reference]]:
    """Parse a memory file, and the trace lines that it cites. `saved` is used if the file gives no time."""
    head, terms, rest = _frontmatter(text)
    body, references = _body(rest)
    if not body:
        raise InvalidInput("it has no text")
    if (named := head.get("type", "").lower()) not in TYPES:
        raise InvalidInput(f"its `type` is not one of {', '.join(TYPES)}")
    kind, label = TYPES[named]
    created, updated, occurred = (
        typed_time(head[field], f"`{field}`") if head.get(field) else None
        for field in ("created_at", "updated_at", "occurred_on")
    )
    if occurred and (kind, label) == ("fact", "context"):
        kind = "event"
    archived = path.startswith(".archive/")
    extra = {field: sanitize_text(head[field]) for field in ("name", "description") if head.get(field)}
    memory_id = digest("memflywheel", path.rpartition("/")[2], body, length=12)
    memory = Memory(
        id=memory_id,
        path=memory_path(kind, body, memory_id),
        text=body,
        kind=kind,
        label=label,
        # MemFlywheel finds a memory by its description, so that must find it here too.
        terms=list(dict.fromkeys(filter(None, [*map(sanitize_text, terms), extra.get("description")]))),
        occurred_on=occurred.date() if occurred else None,
        valid_from=created or updated or saved,
        learned_at=updated or created or saved,
        status="archived" if archived else "active",
        reason="archived in MemFlywheel" if archived else None,
        retired_at=(updated or created or saved) if archived else None,
        origin="written",
        decided=True,
        extra=extra,
    )
    return memory, references


def _frontmatter(text: str) -> tuple[dict[str, str], list[str], list[str]]:
    """Lines of `name: value`, and not YAML: MemFlywheel leaves colons and hashes in values unquoted."""
    lines = text.lstrip().split("\n")
    fences = [number for number, line in enumerate(lines) if line.strip() == "---"]
    if len(fences) < 2 or fences[0]:
        raise InvalidInput("it has no frontmatter between two --- lines")
    head: dict[str, str] = {}
    terms, field = [], ""
    for line in filter(None, map(str.strip, lines[1 : fences[1]])):
        if not line.startswith("- "):
            field, _, value = line.partition(":")
            head[field := field.strip().lower()] = _unquoted(value)
        elif field == "retrieval_terms":
            terms.append(_unquoted(line[2:]))
    terms += map(_unquoted, head.get("retrieval_terms", "").strip("[]").split(","))
    return head, terms, lines[fences[1] + 1 :]


def _unquoted(value: str) -> str:
    value = value.strip()
    return value[1:-1] if value[:1] in ("'", '"') and value.find(value[0], 1) == len(value) - 1 else value


def _body(lines: list[str]) -> tuple[str, list[Reference]]:
    """The text without its Sources section's references, and those references."""
    kept: list[str] = []
    references, heading = [], None
    for line in lines:
        if line.strip().lower() == "## sources":
            heading = line
        elif heading is not None and (found := _LINES.search(bare := line.strip("-*` \t"))):
            trace = bare[: found.start()].replace("\\", "/").rpartition("/")[2]
            references.append((trace, int(found[1]), int(found[2] or found[1])))
            heading = ""
        elif heading is None or line.strip():
            kept += [heading, line] if heading else [line]
            heading = None if heading is None else ""
    return sanitize_text("\n".join(kept)).strip(), references


def read_turn(turn: object, number: int, session: str, saved: datetime) -> Iterator[Source]:
    """One line of a trace: its message, then the results of its tool calls."""
    if isinstance(turn, InvalidInput):
        raise turn
    if not isinstance(turn, dict) or turn.get("role") not in ("user", "assistant"):
        raise InvalidInput("its `role` is neither user nor assistant")
    calls = turn.get("toolCalls") or []
    if not isinstance(calls, list) or not all(isinstance(call, dict) for call in calls):
        raise InvalidInput("its `toolCalls` is not a list of objects")
    at, content = parse_time(turn.get("timestamp"), "`timestamp`"), _text(turn.get("text"))
    # Two folders can hold traces of one name, so the line's number alone would not do.
    message = f"L{number}-{digest(turn['role'], content, str(at), length=8)}"
    made = [
        ToolCall(id=f"{message}-{n}", name=_text(call.get("name")), arguments=_text(call.get("input")))
        for n, call in enumerate(calls, 1)
    ]
    shared: dict[str, Any] = {"session": session, "at": at or saved, "timed": at is not None}
    yield Source(role=turn["role"], content=content, id=message, tool_calls=made, **shared)
    for tool, call in zip(made, calls, strict=True):
        if output := _text(call.get("output")):
            yield Source(
                role="tool", content=output, id=str(tool.id), name=tool.name, tool_call_id=tool.id, **shared
            )


def _text(value: object) -> str:
    return "" if value is None else sanitize_text(value if isinstance(value, str) else json.dumps(value))
