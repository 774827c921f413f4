"""Listing the latest events, and searching for events by user, session, time and text."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.event_history import EventSearch, EventSummary
from afterturn.contracts.http import Page
from afterturn.pipeline.events import fields
from afterturn.pipeline.home.short_ids import id_prefix
from afterturn.pipeline.ledger import event_queries
from afterturn.pipeline.ledger.event_queries import register_waiting
from afterturn.pipeline.ledger.job_queries import jobs_of_event
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations.event_history.conversations import Conversations, as_sent
from afterturn.pipeline.operations.event_history.summaries import summarize
from afterturn.pipeline.operations.local_home import LocalHome
from afterturn.pipeline.store.queries import event_messages
from afterturn.pipeline.store.queries.event_messages import Position, matches

_QUERY_CHARACTERS = 500
_LAST_TURN = 1 << 62
_NAMED_FIRST = 1e12
"""A Unix time after any message's, so that an event whose id was searched for comes first."""


class _Candidate(NamedTuple):
    position: Position
    store: str
    is_certain: bool = True
    """False for an event in the outbox, whose matching message may turn out not to be new."""


def read_search(
    q: str | None = None,
    user: str | None = None,
    session: str | None = None,
    since: object = None,
    until: object = None,
) -> EventSearch:
    if len(q or "") > _QUERY_CHARACTERS:
        raise LimitExceeded(f"the search text is past the limit of {_QUERY_CHARACTERS} characters")
    if user == "":
        # A variable that is not set must not turn a search for one user into a search of everyone.
        raise InvalidInput("user is blank; leave it out to search every user's events")
    search = EventSearch(
        q=fields.storable(q or "").strip(),
        user=fields.parse_name(user, "user"),
        session=fields.parse_name(session, "session"),
        since=fields.parse_time(since, "since"),
        until=fields.parse_end_time(until, "until"),
    )
    if search.since and search.until and search.since > search.until:
        raise InvalidInput("since must not be after until")
    return search


def find_events(
    home: LocalHome, stores: Sequence[str] | None, search: EventSearch, cursor: str, limit: int
) -> Page[EventSummary]:
    """A page of events, newest first.

    A search reads the stores, so it reaches events whose jobs were pruned, and orders them by when they were
    said. An empty search opens only the stores that it shows: it lists the ledger's events by arrival.
    """
    conversations = Conversations(home)
    with closing(Ledger(home.settings)) as ledger:
        register_waiting(ledger)
        if search.is_empty:
            found = _latest(ledger, conversations, stores, cursor, limit + 1)
        else:
            names = conversations.to_search(stores)
            before = _read_cursor(cursor)
            candidates = [
                *_queued_candidates(ledger, conversations, stores, search),
                *_stored_candidates(conversations, names, search, before, limit + 1),
                *_named_candidates(ledger, stores, search),
            ]
            found = _confirmed(ledger, conversations, candidates, search, before)
        rows = [*islice(found, limit + 1)]
    return Page(
        items=[summary for _, summary in rows[:limit]],
        cursor=rows[limit - 1][0] if len(rows) > limit else None,
        warnings=conversations.warnings,
    )


def _latest(
    ledger: Ledger, conversations: Conversations, stores: Sequence[str] | None, cursor: str, limit: int
) -> Iterator[tuple[str, EventSummary]]:
    """Each with the cursor for what follows it."""
    before_turn = int(min(max(_read_cursor(cursor)[0], 0), _LAST_TURN))
    for intake in event_queries.latest_intake_jobs(ledger, stores, before_turn, limit):
        key = str(intake.event)
        jobs = jobs_of_event(ledger, intake.store, key)
        messages, _ = conversations.messages(intake.store, key, jobs)
        yield f"{intake.turn}_{key}", summarize(intake.store, key, jobs, messages)


def _queued_candidates(
    ledger: Ledger, conversations: Conversations, stores: Sequence[str] | None, search: EventSearch
) -> Iterator[_Candidate]:
    for job in event_queries.unfinished_intake_jobs(ledger, stores):
        if (event := conversations.queued(job)) is None:
            continue
        # An event without a user may yet get its session's, which only its store knows.
        sent = as_sent(event.but(user=event.user or search.user))
        if times := [message.at.timestamp() for message in sent if matches(message, search)]:
            yield _Candidate((max(times), event.key), job.store, is_certain=False)


def _stored_candidates(
    conversations: Conversations, names: Iterable[str], search: EventSearch, before: Position, limit: int
) -> Iterator[_Candidate]:
    for name in names:
        if store := conversations.store(name):
            for position in event_messages.matching_events(store.catalog, search, before, limit):
                yield _Candidate(position, name)
            if prefix := id_prefix(search.q):  # The ledger never saw the events of an imported store.
                for key in event_messages.events_starting_with(store.catalog, prefix, limit):
                    yield _Candidate((_NAMED_FIRST, key), name)


def _named_candidates(
    ledger: Ledger, stores: Sequence[str] | None, search: EventSearch
) -> Iterator[_Candidate]:
    """An id that was pasted into the search. It finds its event, whatever the other conditions."""
    for key, store in event_queries.events_named(ledger, stores, search.q, id_prefix(search.q), 2).items():
        yield _Candidate((_NAMED_FIRST, key), store)


def _confirmed(
    ledger: Ledger,
    conversations: Conversations,
    candidates: list[_Candidate],
    search: EventSearch,
    before: Position,
) -> Iterator[tuple[str, EventSummary]]:
    """The candidates that match, newest first, each with the cursor for what follows it."""
    seen = set()
    for (time, key), store, is_certain in sorted(candidates, reverse=True):
        if (store, key) in seen or (time, key) >= before:
            continue
        jobs = jobs_of_event(ledger, store, key)
        messages, _ = conversations.messages(store, key, jobs)
        if is_certain or any(matches(message, search) for message in messages):
            seen.add((store, key))
            yield f"{time}_{key}", summarize(store, key, jobs, messages, search)


def _read_cursor(cursor: str) -> Position:
    number, separator, key = cursor.partition("_")
    try:
        position = float(number) if cursor else math.inf
    except ValueError:
        position = math.nan
    if cursor and not (separator and math.isfinite(position)):
        raise InvalidInput("the cursor is not one that this server gave; start again without it")
    return position, key
