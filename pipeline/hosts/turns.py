"""Splits chat messages into one event per turn, identically live and in backfill. Standard library only."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

PART_MESSAGES = 200
"""The most messages in one event, so that a long run of tool calls stays within the size limit."""


def turns_of(messages: list[dict[str, Any]], **fields: object) -> Iterator[dict[str, Any]]:
    turns: list[list[dict[str, Any]]] = []
    for message in messages:
        if not turns or message["role"] == "user" or len(turns[-1]) == PART_MESSAGES:
            turns.append([])
        turns[-1].append(message)
    for turn in turns:
        skills = sorted({skill for message in turn for skill in message.get("skills", ())})
        outcome = {"skills": skills}
        yield {"kind": "turn_end", "at": turn[-1]["at"], "messages": turn, "outcome": outcome, **fields}


def with_final_event(kind: str, turns: Iterator[dict[str, Any]], session: str) -> list[dict[str, Any]]:
    """The turns, followed by an idle event or with the last marked as a compaction, according to `kind`."""
    events = list(turns)
    if kind == "idle":
        events.append({"kind": kind, "at": datetime.now(UTC).isoformat(), "session": session})
    elif kind == "compaction" and events:
        events[-1]["kind"] = kind
    return events
