"""A run of chat messages as events, one a turn, the same live and in backfill. Standard library only."""

from collections.abc import Iterator
from typing import Any

_PART_MESSAGES = 200


def turns_of(messages: list[dict[str, Any]], **fields: object) -> Iterator[dict[str, Any]]:
    turns: list[list[dict[str, Any]]] = []
    for message in messages:
        if not turns or message["role"] == "user" or len(turns[-1]) == _PART_MESSAGES:
            turns.append([])
        turns[-1].append(message)
    for turn in turns:
        skills = sorted({skill for message in turn for skill in message.get("skills", ())})
        outcome = {"skills": skills}
        yield {"kind": "turn_end", "at": turn[-1]["at"], "messages": turn, "outcome": outcome, **fields}
