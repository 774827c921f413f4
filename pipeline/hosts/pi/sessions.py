"""Converts a Pi session file to events. Messages that a fork copied keep their original session."""

import io
from collections.abc import Iterator
from itertools import groupby

from afterturn.pipeline.events.json_records import read_records
from afterturn.pipeline.hosts.pi.entries import Entry, messages_of
from afterturn.pipeline.hosts.turns import turns_of

_HEADER_BYTES = 1 << 14
"""How much of a file is read to find its header, which is one short line."""


def header_of(path: str) -> Entry | None:
    try:
        with open(path, "rb") as file:
            opening = file.read(_HEADER_BYTES)
    except OSError:
        return None
    _, first = next(read_records(io.BufferedReader(io.BytesIO(opening))), (0, None))
    return first if isinstance(first, dict) and first.get("type") == "session" and "id" in first else None


def session_of(header: Entry) -> str:
    return f"pi-{header['id']}"


def events_of(header: Entry, entries: list[Entry]) -> Iterator[Entry]:
    lineage = _lineage(header)

    def origin(message: Entry) -> str:
        began = (one for one in lineage if str(one.get("timestamp")) <= str(message["at"]))
        return session_of(next(began, lineage[-1]))

    for session, messages in groupby(messages_of(entries), origin):
        yield from turns_of(list(messages), session=session, agent="pi")


def _lineage(header: Entry) -> list[Entry]:
    """The session, then those that it was forked from, as far as their files remain."""
    lineage = [header]
    while path := lineage[-1].get("parentSession") or lineage[-1].get("branchedFrom"):
        parent = header_of(str(path))
        if parent is None or parent in lineage:
            break
        lineage.append(parent)
    return lineage
