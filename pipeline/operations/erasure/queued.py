"""Erasing events that still wait in the outbox.

The erasure itself stores the waiting events of the session names that it touches, and marks their intake jobs
as done. Their lines become blank events, so that the other lines of a delivery keep their numbers.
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
from afterturn.pipeline.events.outbox import Outbox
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
class ClearedEvents:
    files: dict[str, bytes | None] = field(default_factory=dict)
    jobs: list[str] = field(default_factory=list)
    events: int = 0
    """How many were blanked, apart from other users' events, which were only taken in."""


class QueuedEvents:
    """A store's deliveries in the outbox, parsed line by line."""

    def __init__(self, outbox: Outbox, store: Store) -> None:
        self._folder = Path(outbox.folder)
        self._store = store
        self._files: dict[str, tuple[bytes, list[_Line]]] = {}
        for delivery in outbox.deliveries(store.name):
            header, *lines = (outbox.read(delivery) or b"").removesuffix(b"\n").split(b"\n")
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
        """The sessions with a waiting event that matches the target, even if it brings no new message."""
        return {
            event.session
            for _, lines in self._files.values()
            for event in (line.event for line in lines)
            if event and _matches_target(event, target)
        }

    def clear(self, target: Target, sessions: Set[str]) -> ClearedEvents:
        """Plan the blanking of these sessions' events. Paths are relative to the store's root."""
        cleared = ClearedEvents()

        def concerned(data: bytes) -> bool:
            return _may_concern(data, target, sessions)

        for delivery, (header, lines) in self._files.items():
            blanked = {
                line.job: self._blank(line)
                for line in lines
                if (line.event.session in sessions if line.event else concerned(line.data))
            }
            cleared.jobs += blanked
            others = [line for line in lines if line.event and _is_other_user(line.event.user, target)]
            cleared.events += len(blanked.keys() - {line.job for line in others})
            # A damaged header may have run into an event's text, so the whole file goes.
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


def _matches_target(event: Event, target: Target) -> bool:
    if target.is_single_item or target.session not in (None, event.session):
        return False
    if target.user:
        speakers = [message.name for message in event.messages if target.by_name]
        return target.user in ([event.user] if event.user else speakers)
    return event.session != ""


def _is_other_user(user: str | None, target: Target) -> bool:
    return bool(user and target.user) and user != target.user


def _may_concern(damaged: bytes, target: Target, sessions: Set[str]) -> bool:
    """Whether bytes that cannot be parsed as events may hold erased data. In doubt, the answer is yes."""
    if target.everything:
        return True

    def as_json(name: str) -> bytes:
        return json.dumps(name, ensure_ascii=False).encode()

    in_session = any(as_json(name) in damaged for name in sessions)
    if not target.user:
        return in_session
    whole_user = bool(target.whole_user)
    if users := _USER_FIELD.findall(damaged):
        return as_json(target.user) in users and (whole_user or in_session)
    return in_session or (whole_user and target.by_name and as_json(target.user) in damaged)
