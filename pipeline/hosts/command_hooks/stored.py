"""A stored transcript as events. It is read twice, as a stream, since later records abandon earlier ones."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.client.files import Rejection
from afterturn.pipeline.client.records import read_records
from afterturn.pipeline.hosts.command_hooks.turns import Turns, opening_of

if TYPE_CHECKING:
    from afterturn.pipeline.hosts.command_hooks.turns import Dialect, Json

_SUFFIXES = (".jsonl", ".ndjson", ".json")


def first_records(path: Path, count: int = 20) -> list[Json]:
    if path.suffix.lower() not in _SUFFIXES or not path.is_file():
        return []
    with path.open("rb") as stream:
        found = zip(range(count), read_records(stream), strict=False)
        return [record for _, (_, record) in found if isinstance(record, dict)]


def read_stored(dialect: Dialect, path: Path) -> Iterator[Json | Rejection]:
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
    with path.open("rb") as stream:
        for position, (line, record) in enumerate(read_records(stream)):
            if isinstance(record, dict):
                yield position, record
            else:
                cause = str(record) if isinstance(record, InvalidInput) else "a record must be a JSON object"
                rejections.append(Rejection(line, cause))
