"""A stored transcript as events. It is read twice, as a stream, since later records abandon earlier ones."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from afterturn.pipeline.client.files import Rejection
from afterturn.pipeline.hosts.command_hooks.turns import Turns, opening_of
from afterturn.pipeline.hosts.transcripts import records_in

if TYPE_CHECKING:
    from afterturn.pipeline.hosts.command_hooks.turns import Dialect, Json

_SUFFIXES = (".jsonl", ".ndjson", ".json")


def first_records(path: Path, count: int = 20) -> list[Json]:
    if path.suffix.lower() not in _SUFFIXES or not path.is_file():
        return []
    return [record for _, record in islice(records_in(path), count) if not isinstance(record, Rejection)]


def events_in(dialect: Dialect, path: Path) -> Iterator[Json | Rejection]:
    opening = opening_of(dialect, _records(path, [])) or {}
    if opening.get("subagent"):
        return
    rejections: list[Rejection] = []
    abandoned = dialect.abandoned(_records(path, rejections))
    yield from rejections
    for event in Turns(dialect, opening.get("session") or path.stem).events(_records(path, []), abandoned):
        # No outcome: a live hook may have counted it, at another message if the file lagged.
        yield event | {"cwd": opening.get("cwd"), "outcome": None, "at": event["messages"][0].get("at")}


def _records(path: Path, rejections: list[Rejection]) -> Iterator[tuple[int, Json]]:
    for position, (_, record) in enumerate(records_in(path)):
        if isinstance(record, Rejection):
            rejections.append(record)
        else:
            yield position, record
