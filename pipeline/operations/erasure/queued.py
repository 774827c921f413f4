"""Events that wait in the outbox are erased like those that the store holds.

The erasure takes in the waiting events of the session names that it touches, and covers their intake jobs. Their
lines become blank events, so that the other lines of a delivery keep their places.
"""

import json
import re
from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from afterturn.contracts.erasure import Target
from afterturn.contracts.events import Event, Source, SourceOutcome
from afterturn.pipeline.events.outbox import Outbox, parse_delivery_name
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.stages.intake.sessions import Sessions
from afterturn.pipeline.store.store import Store

_USER_FIELD = re.compile(rb'"user": ?("(?:[^"\\]|\\.)*")')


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
    events: int = 0
    """How many were blanked, apart from other users' events, which were only taken in."""


def deliveries(outbox: Outbox, store: str) -> list[str]:
    return [delivery for delivery in outbox.deliveries() if parse_delivery_name(delivery)[2] == store]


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

        def concerned(data: bytes) -> bool:
            return _may_concern(data, target, sessions)

        for delivery, (header, lines) in self._files.items():
            blanked = {
                line.job: self._blank(line)
                for line in lines
                if (line.event.session in sessions if line.event else concerned(line.data))
            }
            cleared.jobs += blanked
            others = [line for line in lines if line.event and _is_anothers(line.event.user, target)]
            cleared.events += len(blanked.keys() - {line.job for line in others})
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
    if target.memory or target.session not in (None, event.session):
        return False
    if target.user:
        speakers = [message.name for message in event.messages if target.by_name]
        return target.user in ([event.user] if event.user else speakers)
    return event.session != ""


def _is_anothers(user: str | None, target: Target) -> bool:
    return bool(user and target.user) and user != target.user


def _may_concern(damaged: bytes, target: Target, sessions: Set[str]) -> bool:
    """Whether text that cannot be read as events may hold what is erased. In doubt it does."""
    if target.everything:
        return True

    def spelled(name: str) -> bytes:
        return json.dumps(name, ensure_ascii=False).encode()

    in_session = any(spelled(name) in damaged for name in sessions)
    if not target.user:
        return in_session
    whole_user = not (target.session or target.memory)
    if users := _USER_FIELD.findall(damaged):
        return spelled(target.user) in users and (whole_user or in_session)
    return in_session or (whole_user and target.by_name and spelled(target.user) in damaged)
