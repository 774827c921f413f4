"""Pi's session files, of every version, for backfill."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.client.files import Rejection
from afterturn.pipeline.client.records import read_records
from afterturn.pipeline.hosts.pi.sessions import events_of, header_of


def recognises(path: Path) -> bool:
    return header_of(str(path)) is not None


def read(path: Path) -> Iterator[dict[str, Any] | Rejection]:
    entries: list[dict[str, Any]] = []
    known: set[str | None] = {None}
    with path.open("rb") as file:
        for line, record in read_records(file):
            if isinstance(record, dict) and _has_plain_ids(record):
                # A damaged line must not cut off all that came before it.
                if entries and record.get("parentId") not in known:
                    record["parentId"] = entries[-1].get("id")
                known.add(record.get("id"))
                entries.append(record)
            else:
                yield Rejection(line, str(record) if isinstance(record, InvalidInput) else "it is no entry")
    if not (entries and entries[0].get("type") == "session" and "id" in entries[0]):
        return  # Its header was rejected above.
    for event in events_of(entries[0], entries):
        # No outcome: a past use of a skill would count for today's version, and perhaps twice.
        yield {**event, "outcome": None, "cwd": entries[0].get("cwd")}


def _has_plain_ids(record: dict[str, Any]) -> bool:
    return not any(isinstance(record.get(name), list | dict) for name in ("id", "parentId"))
