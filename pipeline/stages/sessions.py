"""A session as intake sees it: what the store holds, and what this batch has added so far."""

from datetime import datetime
from functools import cached_property

from afterturn.contracts.events import Event, Message, Source, SourceOutcome
from afterturn.pipeline.erasure.tombstones import Tombstones
from afterturn.pipeline.ids import digest
from afterturn.pipeline.stages.alignment import Mark, align
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.layout import session_key
from afterturn.pipeline.store.traces import fingerprint

_BRIEF_CHARACTERS = 20


def _is_brief(message: Message) -> bool:
    return len(message.content) <= _BRIEF_CHARACTERS and not message.tool_calls


class Session:
    def __init__(self, catalog: Catalog, name: str) -> None:
        self._catalog = catalog
        self._name = name
        self._key = session_key(name)
        self._tombstones = Tombstones(catalog)
        self._erased = self._tombstones.of(self._key)
        self._erased_events = {stone["event"] for stone in self._erased}
        self._erased_ids = {stone["message"] for stone in self._erased}
        self._erased_words = {(stone["fingerprint"], bool(stone["named"])) for stone in self._erased}
        self._last_erased = self._erased[-1]["place"] if self._erased else -1
        self._first_free = max(catalog.next_place(name), self._last_erased + 1)
        self._added: list[Source] = []
        self._added_marks: list[Mark] = []
        self._added_ids: set[str] = set()
        self._events: set[str] = set()

    def take(self, event: Event, job: str) -> list[Source]:
        """Add the event's messages that are new to the session, and return them."""
        seen = self._catalog.query("SELECT 1 FROM messages WHERE event = ?", event.key).fetchone()
        if seen or event.key in self._events or self._hidden(event.key) in self._erased_events:
            return []
        self._events.add(event.key)
        marks = [Mark(message.role, fingerprint(message)) for message in event.messages]
        before = len(self._added)
        for message, mark, known in zip(event.messages, marks, self._known(event, marks), strict=True):
            if not ((self._holds(message.id) if message.id else known) or self._was_erased(message, mark)):
                self._add(event, job, message, mark)
        return self._added[before:]

    def outcome(self, event: Event) -> SourceOutcome | None:
        """The event's outcome, unless this event or another has reported it for the same message."""
        if event.outcome is None:
            return None
        place = self._first_free + len(self._added) - 1
        # One that brought nothing new may be about what was erased, and would bring back the names.
        if (
            self._erased
            and not (self._added and self._added[-1].event == event.key)
            and (
                event.messages or place == self._last_erased or self._hidden(event.key) in self._erased_events
            )
        ):
            return None
        after = self._source(place).id if place >= 0 else None
        for held in self._outcomes:
            if held.event == event.key or (held.after, held.outcome) == (after, event.outcome):
                return None
        # An old turn that is sent again, with its outcome, is not about the session's latest message.
        if event.messages and not (self._added and self._added[-1].event == event.key):
            last = fingerprint(event.messages[-1])
            if any(held.outcome == event.outcome for held in self._outcomes) and last not in [
                mark.fingerprint for mark in self._marks()[-1:]
            ]:
                return None
        at = event.at or event.accepted_at
        self._outcomes.append(
            SourceOutcome(
                outcome=event.outcome,
                session=self._name,
                after=after,
                at=at,
                user=event.user,
                event=event.key,
            )
        )
        return self._outcomes[-1]

    @cached_property
    def _outcomes(self) -> list[SourceOutcome]:
        return self._catalog.outcomes(self._name)

    @cached_property
    def _held_marks(self) -> list[Mark]:
        sql = "SELECT role, fingerprint FROM messages WHERE session = ? AND fingerprint != '' ORDER BY place"
        return [Mark(*row) for row in self._catalog.query(sql, self._key)]

    def _marks(self) -> list[Mark]:
        return self._held_marks + self._added_marks

    def _hidden(self, value: str) -> str:
        """As a tombstone of this session would have it. Without tombstones, hashing is spared."""
        return self._tombstones.hashed(self._key, value) if self._erased else value

    def _was_erased(self, message: Message, mark: Mark) -> bool:
        """Stricter than for held messages: in doubt, erased words stay erased. Only brief ones recur."""
        if not self._erased:
            return False
        words = self._hidden(mark.fingerprint)
        if message.id:
            return self._hidden(message.id) in self._erased_ids or (words, False) in self._erased_words
        return not _is_brief(message) and self._has_erased_words(mark.fingerprint)

    def _has_erased_words(self, said: str) -> bool:
        return any((self._hidden(said), named) in self._erased_words for named in (False, True))

    def _with_erased(self) -> list[Mark]:
        """The session as its sender knows it, with every fingerprint hidden as the tombstones' are."""
        sql = "SELECT place, role, fingerprint FROM messages WHERE session = ? AND fingerprint != ''"
        placed = [
            (place, role, self._hidden(said)) for place, role, said in self._catalog.query(sql, self._key)
        ]
        placed += [(s["place"], s["role"], s["fingerprint"]) for s in self._erased if s["fingerprint"]]
        added = [Mark(mark.role, self._hidden(mark.fingerprint)) for mark in self._added_marks]
        return [Mark(role, said) for _, role, said in sorted(placed)] + added

    def _holds(self, message_id: str) -> bool:
        return message_id in self._added_ids or self._catalog.arrival(self._name, message_id) > 0

    def _source(self, place: int) -> Source:
        if place >= self._first_free:
            return self._added[place - self._first_free]
        return self._catalog.sources(
            "session = ? AND place <= ? ORDER BY place DESC LIMIT 1", self._key, place
        )[0]

    def _known(self, event: Event, marks: list[Mark]) -> list[bool]:
        if all(message.id for message in event.messages):
            return [False] * len(marks)
        held = self._with_erased() if self._erased else self._marks()
        marks = [Mark(mark.role, self._hidden(mark.fingerprint)) for mark in marks]
        prompts = {mark for mark in held if mark.role == "system"}
        spoken = [n for n, mark in enumerate(marks) if mark.role != "system"]
        aligned = align([mark for mark in held if mark.role != "system"], [marks[n] for n in spoken])
        known = {n for n, is_held in zip(spoken, aligned, strict=True) if is_held}
        if known and self._said_again(event, [event.messages[n] for n in spoken], whole=all(aligned)):
            known.clear()
        return [n in known or mark in prompts for n, mark in enumerate(marks)]

    def _said_again(self, event: Event, spoken: list[Message], *, whole: bool) -> bool:
        """Whether one turn that matches what is held is a new turn all the same: a second "yes"."""
        if event.kind != "turn_end" or sum(message.role == "user" for message in spoken) > 1:
            return False
        opening = spoken[0]
        # A new id or time does not set an erased turn apart: a replay may bear both.
        if self._has_erased_words(fingerprint(opening)) and (whole or not _is_brief(opening)):
            return False
        # An event's time is the turn's end, so it says nothing of a turn whose start was sent earlier.
        at = opening.at or (event.at if whole else None)
        if at and at not in self._times(fingerprint(opening)):
            return True
        # Only its own id sets it apart. People repeat brief things; a long one is being sent again.
        return whole and event.id is not None and len(opening.content) <= _BRIEF_CHARACTERS

    def _times(self, wanted: str) -> set[datetime]:
        held = self._catalog.sources("session = ? AND fingerprint = ?", self._key, wanted)
        added = [
            s for s, mark in zip(self._added, self._added_marks, strict=True) if mark.fingerprint == wanted
        ]
        return {source.at for source in held + added}

    def _add(self, event: Event, job: str, message: Message, mark: Mark) -> None:
        place = self._first_free + len(self._added)
        sent_at = message.at or event.at
        source = Source(
            **dict(
                vars(message),
                id=message.id or digest(self._name, mark, place),
                at=sent_at or event.accepted_at,
            ),
            session=self._name,
            place=place,
            user=event.user,
            agent=event.agent,
            event=event.key,
            job=job,
            timed=sent_at is not None,
        )
        self._added.append(source)
        self._added_marks.append(mark)
        self._added_ids.add(source.id)
