"""Searching for events, and what came of an event's messages."""

from typing import Literal

from pydantic import Field

from afterturn.contracts.base import Contract, Moment
from afterturn.contracts.candidates import Finding
from afterturn.contracts.events import Message
from afterturn.contracts.jobs import Job, Stage
from afterturn.contracts.memories import Status

EventState = Literal["pending", "dead", "discarded", "done", "pruned"]
"""`pruned`: the ledger no longer has its jobs, so how they ended is not known."""
MessageOutcome = Literal["memory", "dropped", "waiting", "failed", "discarded", "nothing"]


class EventSearch(Contract):
    """An event matches if one of its messages meets every condition that is set."""

    q: str = ""
    """Words that are all in the message, or the start of the event's key."""
    user: str | None = None
    session: str | None = None
    since: Moment | None = None
    """With `until`, when the message was said. Both ends are included."""
    until: Moment | None = None

    @property
    def is_empty(self) -> bool:
        return not any(dict(self).values())


class EventSummary(Contract):
    event: str
    """Its key."""
    store: str
    session: str | None = None
    """None if it has no message to show: it brought no new one, or they were erased or have expired."""
    user: str | None = None
    at: Moment | None = None
    """When its message was said or, without one, when it was accepted."""
    excerpt: str = ""
    """From a message that matches the search, the user's if possible."""
    backfill: bool = False
    state: EventState
    stage: Stage | None = None
    """The stage of the job that accounts for its state."""
    reason: str | None = None
    """That job's reason. For a discarded one it says by whom and when."""


class CitingMemory(Contract):
    id: str
    text: str
    status: Status
    reason: str | None = None
    """Why it is not active, where the status alone does not say."""


class DroppedCandidate(Contract):
    text: str
    findings: list[Finding]


class TracedMessage(Message):
    """A message, and what came of it."""

    ref: str | None = None
    """Once it is stored, the id that `read` accepts."""
    outcome: MessageOutcome
    """The first of these that applies. A message can have both memories and dropped candidates."""
    reason: str | None = None
    """Why its work is waiting, has failed or was discarded."""
    memories: list[CitingMemory] = Field(default_factory=list)
    dropped: list[DroppedCandidate] = Field(default_factory=list)


class EventDetail(EventSummary):
    jobs: list[Job] = Field(default_factory=list)
    earlier: list[Message] = Field(default_factory=list)
    """The few messages of the session that came just before."""
    messages: list[TracedMessage] = Field(default_factory=list)
    """Those that were new to the session, from `offset` on. None that was erased or has expired."""
    next_offset: int | None = None
    """The `offset` for the rest of its messages, if there are more."""
    warnings: list[str] = Field(default_factory=list)
