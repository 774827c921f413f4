"""Pi's session files, of every version, for backfill."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from afterturn.pipeline.events.files import Rejection
from afterturn.pipeline.hosts.pi.sessions import events_of, header_of
from afterturn.pipeline.hosts.transcripts import records_in


def recognises(path: Path) -> bool:
    return header_of(str(path)) is not None


def read(path: Path) -> Iterator[dict[str, Any] | Rejection]:
    entries: list[dict[str, Any]] = []
    known: set[str | None] = {None}
    for line, record in records_in(path):
        if isinstance(record, Rejection):
            yield record
        elif any(isinstance(record.get(name), list | dict) for name in ("id", "parentId")):
            yield Rejection(line, "an entry's id and parentId must not be lists or objects")
        else:
            # A damaged line must not cut off all that came before it.
            if entries and record.get("parentId") not in known:
                record["parentId"] = entries[-1].get("id")
            known.add(record.get("id"))
            entries.append(record)
    if not (entries and entries[0].get("type") == "session" and "id" in entries[0]):
        return  # Its header was rejected above.
    for event in events_of(entries[0], entries):
        # No outcome: a past use of a skill would count for today's version, and perhaps twice.
        yield {**event, "outcome": None, "cwd": entries[0].get("cwd")}
