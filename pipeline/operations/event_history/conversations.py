"""Reading an event's messages from wherever they are: its store or, until intake is done, the outbox."""

import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from pydantic import ValidationError

from afterturn.contracts.errors import AfterturnError, DatabaseUnavailable
from afterturn.contracts.events import Event, Source
from afterturn.contracts.jobs import Job, Stage
from afterturn.contracts.users import ALL_USERS
from afterturn.pipeline.ledger.accepted import accepted_events
from afterturn.pipeline.operations.local_home import LocalHome
from afterturn.pipeline.stages.intake.sessions import Sessions
from afterturn.pipeline.store.queries.session_messages import has_event, messages_of_event
from afterturn.pipeline.store.store import Store

_FETCHING_SECONDS = 5
"""How long a search of all a cluster's stores spends on those that are not in this node's cache."""


class Conversations:
    """For one request. It gives nothing that was erased or has expired."""

    def __init__(self, home: LocalHome) -> None:
        self._home = home
        self._problems: dict[str, str] = {}
        self._unsearched = 0
        self._delivery: str | None = None
        self._lines: list[bytes] = []

    @property
    def warnings(self) -> list[str]:
        found = [f"store {name} cannot be read: {cause}" for name, cause in self._problems.items()]
        if self._unsearched:
            found.append(
                f"there was no time to fetch {self._unsearched:,} of the stores from the database; "
                "name a store, or search again"
            )
        return found

    def to_search(self, named: Sequence[str] | None) -> Iterator[str]:
        """The stores that are named, or else all that can be had in time. A warning tells of the rest."""
        if named is not None:
            yield from named
            return
        names, cached = self._home.stores.names(), set(self._home.stores.cached_names())
        yield from (name for name in names if name in cached)
        others, deadline = (
            [name for name in names if name not in cached],
            time.monotonic() + _FETCHING_SECONDS,
        )
        for done, name in enumerate(others):
            if time.monotonic() >= deadline:
                self._unsearched = len(others) - done
                return
            yield name

    def store(self, name: str) -> Store | None:
        """None if it does not exist yet or cannot be read. One damaged store must not end a search of all."""
        if name in self._problems:
            return None
        try:
            store = self._home.stores.find(name)
        except DatabaseUnavailable:
            raise
        except (AfterturnError, OSError) as error:
            self._problems[name] = str(error)
            return None
        return store and store.seen_by(ALL_USERS)

    def messages(self, store_name: str, key: str, jobs: Sequence[Job]) -> tuple[list[Source], bool]:
        """The messages that an event brings to its session, and whether they are stored yet."""
        # The outbox first: an event leaves it only after its store has it.
        unfinished = (j for j in jobs if j.stage == Stage.INTAKE and j.state not in ("done", "skipped"))
        job = next(unfinished, None)
        event = self.queued(job) if job else None
        store = self.store(store_name)
        if store and has_event(store.catalog.of_owners(), key):
            return messages_of_event(store.catalog, key), True
        if job is None or event is None:
            return [], False
        if store is None:
            return as_sent(event), False
        # Intake's own choice, since a sender may repeat messages that are held already or were erased.
        return Sessions(store.catalog.of_owners()).take(event, job.id)[0], False

    def queued(self, job: Job) -> Event | None:
        """An intake job's event, from the outbox. None if it is gone, is damaged or has expired."""
        if job.delivery != self._delivery:
            self._delivery = job.delivery
            self._lines = accepted_events(self._home.settings).lines(job.delivery or "")
        try:
            event = Event.model_validate_json(self._lines[job.first])
        except (IndexError, ValidationError):
            return None
        return None if event.has_expired(datetime.now(UTC)) else event


def as_sent(event: Event) -> list[Source]:
    """All of an event's messages, without asking its store which are new."""
    return [
        Source(
            **dict(message, id=message.id or "", at=event.said_at(message)),
            session=event.session,
            user=event.user,
            event=event.key,
        )
        for message in event.messages
    ]
