"""Converts a stored transcript to events. It is streamed twice, as later records can discard earlier ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from afterturn.pipeline.events.files import Rejection
from afterturn.pipeline.hosts.command_hooks.turns import Turns, session_header
from afterturn.pipeline.hosts.transcripts import records_in

if TYPE_CHECKING:
    from afterturn.pipeline.hosts.command_hooks.turns import Dialect, Json

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".zst")


def first_records(path: Path, count: int = 20) -> list[Json]:
    if path.suffix.lower() not in _SUFFIXES or not path.is_file():
        return []
    # Not clipped: every file that is ingested is looked at here, and most are no transcripts.
    first = islice(records_in(path, clip=False), count)
    return [record for _, record in first if not isinstance(record, Rejection)]


def events_in(
    dialect: Dialect, path: Path, is_reverted: Callable[[Json], bool] = lambda record: False
) -> Iterator[Json | Rejection]:
    """Yield a transcript's events. `is_reverted` identifies records that another file has reverted."""
    opening = session_header(dialect, _records(path, [])) or {}
    if opening.get("subagent"):
        return
    rejections: list[Rejection] = []
    abandoned = dialect.abandoned(_records(path, rejections))
    yield from rejections
    standing = ((position, record) for position, record in _records(path, []) if not is_reverted(record))
    for event in Turns(dialect, opening.get("session") or path.stem).events(standing, abandoned):
        # No outcome: a live hook may have counted it, at another message if the file lagged.
        yield event | {"cwd": opening.get("cwd"), "outcome": None, "at": event["messages"][0].get("at")}


def _records(path: Path, rejections: list[Rejection]) -> Iterator[tuple[int, Json]]:
    for position, (_, record) in enumerate(records_in(path)):
        if isinstance(record, Rejection):
            rejections.append(record)
        else:
            yield position, record
