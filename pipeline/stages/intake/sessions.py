"""Decide which of an event's messages are new to their session, given the store and the batch so far."""

import sqlite3
from collections import defaultdict
from datetime import UTC, datetime
from functools import cache, cached_property

from afterturn.contracts.events import Event, Message, Source, SourceOutcome
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.stages.intake.alignment import Signature, align
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.layout import session_key
from afterturn.pipeline.store.ownership import session_owner
from afterturn.pipeline.store.queries import session_messages
from afterturn.pipeline.store.resends import is_brief, same_message
from afterturn.pipeline.store.tombstones import Tombstones
from afterturn.pipeline.store.traces import fingerprint
from afterturn.pipeline.store.users import session_users

_REUSES_COMPARED = 8
"""How many of the latest messages with the same id a new one is compared with. It bounds the work."""


class Sessions:
    """Routes each event to its session. An event without a user joins the session of that name's only user."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._sessions: dict[tuple[str, str | None], Session] = {}
        self._users: dict[str, set[str]] = defaultdict(set)

    def take(self, event: Event, job: str) -> tuple[list[Source], SourceOutcome | None]:
        """The event's messages that are new to its session, and its outcome if that is new."""
        user, unattributed = event.user, False
        if user:
            self._users[event.session].add(user)
        else:
            user, unattributed = session_owner(
                session_users(self._catalog, event.session, self._users[event.session])
            )
        if (event.session, user) not in self._sessions:
            self._sessions[event.session, user] = Session(self._catalog, event.session, user)
        session = self._sessions[event.session, user]
        new, outcome = session.take(event, job), session.outcome(event)
        if unattributed:
            return [source.but(unattributed=True) for source in new], outcome and outcome.but(
                unattributed=True
            )
        return new, outcome


class Session:
    """One user's session, or a session that has no user."""

    def __init__(self, catalog: Catalog, name: str, user: str | None) -> None:
        self._catalog = catalog
        self._name = name
        self._user = user
        self._key = session_key(name, user)
        self._tombstones = Tombstones(catalog)
        self._erased = self._tombstones.of(name, user)
        self._erased_events = {tombstone["event"] for tombstone in self._erased}
        self._erased_by_id: dict[str, list[sqlite3.Row]] = defaultdict(list)
        for tombstone in self._erased:
            self._erased_by_id[tombstone["sent_id"] or tombstone["message"]].append(tombstone)
        # Words that retention dropped may be said again, so they count only as a held message's would.
        self._erased_fingerprints = {
            (one["fingerprint"], bool(one["named"])) for one in self._erased if one["said_at"] is None
        }
        self._last_erased = self._erased[-1]["place"] if self._erased else -1
        self._first_free = max(catalog.next_place(self._key), self._last_erased + 1)
        self._added: list[Source] = []
        self._added_signatures: list[Signature] = []
        self._by_sent_id: dict[str, list[Source]] = {}
        """By the sender's id, the messages that came with it: the first, and then the latest few."""
        self._events: set[str] = set()

    def take(self, event: Event, job: str) -> list[Source]:
        """Add the event's messages that are new to the session, and return them."""
        seen = session_messages.has_event(self._catalog, event.key)
        if seen or event.key in self._events or self._hashed(event.key) in self._erased_events:
            return []
        self._events.add(event.key)
        signatures: list[Signature] = [(message.role, fingerprint(message)) for message in event.messages]
        before = len(self._added)
        # Alignment reads the whole session, so it waits until a message has no id that can be trusted.
        aligned = cache(lambda: self._aligned(event, signatures, before))
        # Without ids, alignment alone decides, and the resent start of a transcript needs no further look.
        has_ids = any(message.id for message in event.messages)
        start = 0 if has_ids or not signatures else [*aligned(), False].index(False)
        for number in range(start, len(signatures)):
            message, signature = event.messages[number], signatures[number]
            is_new_turn = len(self._added) > before
            held = self._held_by_id(message, signature, is_new_turn=is_new_turn)
            # The reply that ends a new turn is new, even if an earlier reply had the same id and text.
            replies = is_new_turn and message is event.messages[-1] and self._added[-1].role == "user"
            if held is None or (held and replies and event.kind == "turn_end" and message.role != "user"):
                held = aligned()[number]
            if not (held or self._was_erased(message, signature)):
                self._add(event, job, message, signature)
        return self._added[before:]

    def outcome(self, event: Event) -> SourceOutcome | None:
        """The event's outcome, unless this event or another has reported it for the same message."""
        if event.outcome is None:
            return None
        place = self._first_free + len(self._added) - 1
        # An outcome without new messages may refer to erased ones, and storing it would restore their names.
        if (
            self._erased
            and not (self._added and self._added[-1].event == event.key)
            and (
                event.messages or place == self._last_erased or self._hashed(event.key) in self._erased_events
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
                said for _, said in self._signatures()[-1:]
            ]:
                return None
        self._outcomes.append(
            SourceOutcome(
                outcome=event.outcome,
                session=self._name,
                after=after,
                at=event.said_at(),
                user=self._user,
                shared=event.shared,
                event=event.key,
            )
        )
        return self._outcomes[-1]

    @cached_property
    def _outcomes(self) -> list[SourceOutcome]:
        return self._catalog.outcomes(self._key)

    @cached_property
    def _held_signatures(self) -> list[Signature]:
        return session_messages.signatures(self._catalog, self._key)

    def _signatures(self) -> list[Signature]:
        return self._held_signatures + self._added_signatures

    def _hashed(self, value: str) -> str:
        """Hash a value as this session's tombstones do, so that the two compare. Skipped if there are none."""
        return self._tombstones.hashed(self._name, value) if self._erased else value

    def _was_erased(self, message: Message, signature: Signature) -> bool:
        """Whether the message repeats an erased one. In doubt it does, unless it is as brief as "yes"."""
        if not self._erased:
            return False
        _, said = signature
        words = self._hashed(said)
        if message.id:
            tombstones = self._erased_by_id.get(self._hashed(message.id), [])
            is_version = any(
                self._tombstones.may_stand_for(tombstone, self._name, message) for tombstone in tombstones
            )
            return is_version or (words, False) in self._erased_fingerprints
        return not is_brief(message) and self._has_erased_fingerprint(said)

    def _has_erased_fingerprint(self, said: str) -> bool:
        return any((self._hashed(said), named) in self._erased_fingerprints for named in (False, True))

    def _with_erased(self, added_signatures: list[Signature]) -> list[Signature]:
        """The session including its erased messages, with every fingerprint hashed like a tombstone's."""
        held = session_messages.fingerprints(self._catalog, self._key)
        placed = [(place, role, self._hashed(said)) for place, role, said in held]
        placed += [(s["place"], s["role"], s["fingerprint"]) for s in self._erased if s["fingerprint"]]
        added = [(role, self._hashed(said)) for role, said in added_signatures]
        return [(role, said) for _, role, said in sorted(placed)] + added

    def _held_by_id(self, message: Message, signature: Signature, *, is_new_turn: bool) -> bool | None:
        """Whether its id shows that the session holds it. None if only its place in the event can tell."""
        if not message.id:
            return None
        with_id = self._messages_with_id(message.id)
        if not with_id:
            return False
        if len(with_id) == 1 and not with_id[0].sent_id:
            return same_message(with_id[0], message) or None
        # Several messages have had this id, so it proves nothing: a new turn may repeat earlier words.
        if is_new_turn or is_brief(message):
            return None
        versions = (same_message(earlier, message) for earlier in with_id if not is_brief(earlier))
        return any(versions) or None

    def _messages_with_id(self, message_id: str) -> list[Source]:
        """The first message that was sent with this id, and the latest few that reused it."""
        if message_id not in self._by_sent_id:
            first = self._catalog.source(self._key, message_id)
            reuses = (
                session_messages.messages_reusing_id(self._catalog, self._key, message_id, _REUSES_COMPARED)
                if first or self._erased
                else []
            )
            self._by_sent_id[message_id] = [*filter(None, [first]), *reversed(reuses)]
        return self._by_sent_id[message_id]

    def _source(self, place: int) -> Source:
        if place >= self._first_free:
            return self._added[place - self._first_free]
        return session_messages.message_at_or_before(self._catalog, self._key, place)

    def _aligned(self, event: Event, signatures: list[Signature], before: int) -> list[bool]:
        """For each message, whether the session held it when this batch had added `before` messages."""
        added = self._added_signatures[:before]
        held = self._with_erased(added) if self._erased else self._held_signatures + added
        if self._erased:
            signatures = [(role, self._hashed(said)) for role, said in signatures]
        prompts = {(role, said) for role, said in held if role == "system"}
        non_system = [n for n, (role, _) in enumerate(signatures) if role != "system"]
        aligned = align(
            [signature for signature in held if signature not in prompts] if prompts else held,
            [signatures[n] for n in non_system],
        )
        known = {n for n, is_held in zip(non_system, aligned, strict=True) if is_held}
        if known and self._is_repeated_turn(
            event, [event.messages[n] for n in non_system], before, whole=all(aligned)
        ):
            known.clear()
        return [n in known or signature in prompts for n, signature in enumerate(signatures)]

    def _is_repeated_turn(self, event: Event, non_system: list[Message], before: int, *, whole: bool) -> bool:
        """Whether a turn that matches held messages was really said again, such as a second "yes"."""
        if event.kind != "turn_end" or sum(message.role == "user" for message in non_system) > 1:
            return False
        first_message = non_system[0]
        # A new id or time does not make an erased turn new: a resend may have both.
        if self._has_erased_fingerprint(fingerprint(first_message)) and (
            whole or not is_brief(first_message)
        ):
            return False
        # An event's time is the turn's end, so it says nothing of a long turn whose start was sent earlier.
        at = event.given_time(first_message) if first_message.at or whole or is_brief(first_message) else None
        if at and at not in self._times(fingerprint(first_message), before):
            return True
        # Only the event's id is left to go by. People repeat brief messages; a long one is a resend.
        return event.id is not None and is_brief(first_message) and (whole or not first_message.at)

    def _times(self, wanted: str, before: int) -> set[datetime]:
        """When the session's messages with this fingerprint were said."""
        held = session_messages.messages_with_fingerprint(self._catalog, self._key, wanted)
        pairs = zip(self._added[:before], self._added_signatures, strict=False)
        hashed = self._hashed(wanted)
        dropped = (one["said_at"] for one in self._erased if one["said_at"] and one["fingerprint"] == hashed)
        return {
            *(source.at for source in held + [source for source, (_, said) in pairs if said == wanted]),
            *(datetime.fromtimestamp(at, UTC) for at in dropped),
        }

    def _add(self, event: Event, job: str, message: Message, signature: Signature) -> None:
        """Append the message. It gets a derived id if it has none, or if its own is taken."""
        place = self._first_free + len(self._added)
        with_id = self._messages_with_id(message.id) if message.id else []
        taken = message.id and (with_id or self._hashed(message.id) in self._erased_by_id)
        message_id = message.id if message.id and not taken else digest(self._name, signature, place)
        source = Source(
            **dict(vars(message), id=message_id, at=event.said_at(message)),
            session=self._name,
            place=place,
            user=self._user,
            shared=event.shared,
            sent_id=message.id if taken else None,
            agent=event.agent,
            tags=event.tags,
            metadata=event.metadata,
            expires=event.expires,
            event=event.key,
            job=job,
            timed=event.given_time(message) is not None,
        )
        self._added.append(source)
        self._added_signatures.append(signature)
        with_id.append(source)
        del with_id[1:-_REUSES_COMPARED]
