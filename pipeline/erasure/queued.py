"""Events that wait in the outbox are erased like those that the store holds.

The erasure takes in the waiting events of the sessions that it touches, and covers their intake jobs. Their
lines become blank events, so that the other lines of a delivery keep their places.
"""

import json
from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from afterturn.contracts.erasure import Target
from afterturn.contracts.events import Event, Source, SourceOutcome
from afterturn.pipeline.client.outbox import Outbox, describe
from afterturn.pipeline.disk import read_file
from afterturn.pipeline.ids import digest
from afterturn.pipeline.stages.sessions import Sessions
from afterturn.pipeline.store.store import Store


@dataclass
class _Line:
    job: str
    data: bytes
    event: Event | None
    """None if the line is damaged."""


@dataclass
class Cleared:
    files: dict[str, bytes | None] = field(default_factory=dict)
    jobs: list[str] = field(default_factory=list)


def deliveries(outbox: Outbox, store: str) -> list[str]:
    return [delivery for delivery in outbox.deliveries() if describe(delivery)[2] == store]


class Queued:
    def __init__(self, outbox: Outbox, store: Store) -> None:
        self._folder = Path(outbox.folder)
        self._store = store
        self._files: dict[str, tuple[bytes, list[_Line]]] = {}
        for delivery in deliveries(outbox, store.name):
            header, *lines = (read_file(self._folder / delivery) or b"").removesuffix(b"\n").split(b"\n")
            parsed = [
                _Line(digest(delivery, n, length=20), data, _event(data)) for n, data in enumerate(lines)
            ]
            self._files[delivery] = header, parsed

    def items(self) -> Iterator[Source | SourceOutcome]:
        """What intake would add to the sources."""
        lines = [line for _, lines in self._files.values() for line in lines]
        covered = self._store.catalog.covered(line.job for line in lines)
        sessions = Sessions(self._store.catalog)
        for line in lines:
            if (event := line.event) and line.job not in covered:
                new, outcome = sessions.take(event, line.job)
                yield from new
                if outcome:
                    yield outcome

    def sessions(self, target: Target) -> set[str]:
        """Those with a waiting event that names the target, even if it brings nothing new."""
        return {
            event.session
            for _, lines in self._files.values()
            for event in (line.event for line in lines)
            if event and _names(event, target)
        }

    def clear(self, target: Target, sessions: Set[str]) -> Cleared:
        cleared = Cleared()
        names = [name for name in (target.user, *sessions) if name]
        needles = [json.dumps(name, ensure_ascii=False).encode() for name in names]

        def concerned(data: bytes) -> bool:
            return target.everything or any(needle in data for needle in needles)

        for delivery, (header, lines) in self._files.items():
            blanked = {
                line.job: self._blank(line)
                for line in lines
                if (line.event.session in sessions if line.event else concerned(line.data))
            }
            cleared.jobs += blanked
            if not header.startswith(b'{"version": 1, "events"') and concerned(header):
                cleared.files[f"../../outbox/{delivery}"] = None
            elif blanked:
                kept = [blanked.get(line.job, line.data) for line in lines]
                cleared.files[f"../../outbox/{delivery}"] = b"\n".join([header, *kept, b""])
        # What a publisher left when it died mid-write.
        for draft in self._folder.glob(".draft-*"):
            data = read_file(draft) or b""
            if f'"store": "{self._store.name}"'.encode() in data and concerned(data):
                cleared.files[f"../../outbox/{draft.name}"] = None
        return cleared

    def _blank(self, line: _Line) -> bytes:
        key = line.event.key if line.event else line.job
        blank = Event(
            key=key, kind="turn_end", store=self._store.name, session="", accepted_at=datetime.now(UTC)
        )
        return blank.model_dump_json(exclude_defaults=True).encode()


def _event(data: bytes) -> Event | None:
    try:
        return Event.model_validate_json(data)
    except ValidationError:
        return None


def _names(event: Event, target: Target) -> bool:
    if target.user:
        return any(target.user == (event.user or m.name) for m in event.messages) or event.user == target.user
    return event.session == target.session or (target.everything and event.session != "")
