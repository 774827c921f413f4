"""One event: its jobs, its conversation, and what came of each message."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing

from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.contracts.event_history import (
    CitingMemory,
    DroppedCandidate,
    EventDetail,
    MessageOutcome,
    TracedMessage,
)
from afterturn.contracts.events import Message, Source
from afterturn.contracts.jobs import Job, Stage
from afterturn.pipeline.events import fields
from afterturn.pipeline.home.short_ids import id_prefix
from afterturn.pipeline.ledger import event_queries
from afterturn.pipeline.ledger.event_queries import register_waiting
from afterturn.pipeline.ledger.job_queries import jobs_of_event
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations.event_history.conversations import Conversations
from afterturn.pipeline.operations.event_history.summaries import event_state, summarize
from afterturn.pipeline.operations.local_home import LocalHome
from afterturn.pipeline.stages.extract.stage import validate_job_id
from afterturn.pipeline.stages.intake.extract_jobs import extractions
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.layout import MessageKey, message_key, message_ref, session_key
from afterturn.pipeline.store.queries import event_messages
from afterturn.pipeline.store.queries.session_messages import messages_of_event
from afterturn.pipeline.store.store import Store

PAGE_MESSAGES = 100
"""A long conversation is one event with very many messages."""
_EARLIER_MESSAGES = 4
_UNFINISHED: dict[str, MessageOutcome] = {"pending": "waiting", "dead": "failed", "discarded": "discarded"}
"""By the state of a message's jobs."""


def event_detail(home: LocalHome, stores: Sequence[str] | None, typed: str, offset: int = 0) -> EventDetail:
    """`typed` is the event's key or the id of one of its jobs. The start of either will do."""
    conversations = Conversations(home)
    with closing(Ledger(home.settings)) as ledger:
        register_waiting(ledger)
        key, store_name = _find_event(ledger, conversations, stores, fields.storable(typed).strip())
        jobs = jobs_of_event(ledger, store_name, key)
    messages, is_stored = conversations.messages(store_name, key, jobs)
    shown = messages[offset : offset + PAGE_MESSAGES]
    store = conversations.store(store_name)
    if store and is_stored:
        dropped = _dropped(store, key, jobs)
        traced = [_stored_message(store, one, jobs, dropped.get(message_key(one), [])) for one in shown]
    else:
        traced = [_traced(one, jobs) for one in shown]
    return EventDetail(
        **dict(summarize(store_name, key, jobs, messages)),
        jobs=jobs,
        earlier=_earlier(store, shown[0]) if store and shown and not offset else [],
        messages=traced,
        next_offset=offset + PAGE_MESSAGES if len(messages) > offset + PAGE_MESSAGES else None,
        warnings=conversations.warnings,
    )


def _find_event(
    ledger: Ledger, conversations: Conversations, stores: Sequence[str] | None, typed: str
) -> tuple[str, str]:
    """Its key and its store. An event of another store is not found, as if it did not exist."""
    prefix = id_prefix(typed)
    found = event_queries.events_named(ledger, stores, typed, prefix, 2)
    if prefix and not found:  # A store that was imported or moved has events that this ledger never saw.
        for name in conversations.to_search(stores):
            if store := conversations.store(name):
                found |= dict.fromkeys(event_messages.events_starting_with(store.catalog, prefix, 2), name)
    if not found:
        raise no_such_event()
    if len(found) > 1:
        raise InvalidInput("several events start that way; give more of the id")
    return found.popitem()


def no_such_event() -> NotFound:
    return NotFound("there is no event with that id; give at least its first 6 characters")


def _stored_message(
    store: Store, source: Source, jobs: Sequence[Job], dropped: list[DroppedCandidate]
) -> TracedMessage:
    own_jobs = [job for job in jobs if job.stage != Stage.INTAKE and job.first <= source.place <= job.last]
    # Until intake has reported, the jobs that follow it do not exist.
    message = _traced(source, own_jobs or jobs)
    memories = [
        CitingMemory(id=memory.id, text=memory.text, status=memory.status, reason=memory.reason)
        for memory in map(store.for_display, store.catalog.citing(*message_key(source)))
    ]
    outcome = "memory" if memories else "dropped" if dropped else message.outcome
    return message.but(
        ref=message_ref(message_key(source)), outcome=outcome, memories=memories, dropped=dropped
    )


def _traced(source: Source, jobs: Sequence[Job]) -> TracedMessage:
    """What its jobs alone say of a message."""
    state, job = event_state(jobs)
    reason = None
    if job and state in _UNFINISHED:
        reason = f"{job.stage}: {job.shown_reason or job.state}"
    return TracedMessage(
        **dict(_as_message(source)), outcome=_UNFINISHED.get(state, "nothing"), reason=reason
    )


def _dropped(store: Store, key: str, jobs: Sequence[Job]) -> dict[MessageKey, list[DroppedCandidate]]:
    """The candidates that the event's validation dropped, under each message that they cite."""
    # Job ids are derived from one another, so the commits can be found after the jobs were pruned.
    sources = messages_of_event(store.catalog.of_owners(), key)
    intake = Job(id=sources[0].job if sources else "", stage=Stage.INTAKE, store=store.name)
    job_ids = {validate_job_id(job) for job in extractions(intake, sources)} | {job.id for job in jobs}
    found = defaultdict(list)
    for number in event_messages.dropping_commits(store.catalog, job_ids):
        record = journal.record(store.layout, number)
        for dropped in record.dropped if record else ():
            if store.catalog.has_expired(dropped):
                continue
            session = session_key(dropped.session, dropped.user)
            shown = DroppedCandidate(text=dropped.candidate.text, findings=dropped.findings)
            for message_id in {citation.message for citation in dropped.candidate.citations}:
                found[session, message_id].append(shown)
    return found


def _earlier(store: Store, first: Source) -> list[Message]:
    session = session_key(first.session, first.user)
    return [*map(_as_message, store.catalog.span(session, first.place - _EARLIER_MESSAGES, first.place - 1))]


def _as_message(source: Source) -> Message:
    return Message(**{name: getattr(source, name) for name in Message.model_fields})
