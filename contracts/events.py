"""Events as stored in the outbox, and their messages as stored in a store's sources.

Both are already redacted and normalised, whichever provider's format they were sent in.
"""

from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import Field

from afterturn.contracts.annotations import Annotations
from afterturn.contracts.base import Contract, Moment
from afterturn.contracts.limits import CLOCK_SKEW_SECONDS

Role = Literal["system", "user", "assistant", "tool"]

THE_USER = "the user"
"""Who "I" is when neither the message nor its event names anyone: the store's one user."""


class ToolCall(Contract):
    id: str | None = None
    name: str
    arguments: str = ""
    """JSON text, as OpenAI sends it."""


class Message(Contract):
    role: Role
    content: str = ""
    id: str | None = None
    name: str | None = None
    """The speaker; for a tool result, the tool."""
    at: Moment | None = None
    tool_calls: list[ToolCall] = Field(default_factory=list)
    tool_call_id: str | None = None
    is_error: bool = False


class Outcome(Contract):
    score: float | None = None
    skills: list[str] = Field(default_factory=list)


class Event(Annotations):
    version: Literal[1] = 1
    key: str
    """An opaque digest of what was sent. A resent event has the same key."""
    id: str | None = None
    """The sender's id, if it gave one."""
    kind: Literal["turn_end", "compaction", "idle"]
    store: str
    session: str
    at: Moment | None = None
    accepted_at: Moment
    """With the offset of the machine that first accepted it, so that its date is the sender's "today"."""
    agent: str | None = None
    user: str | None = None
    shared: bool = False
    """It is meant for every user of the store."""
    messages: list[Message] = Field(default_factory=list)
    outcome: Outcome | None = None

    def said_at(self, message: Message | None = None) -> datetime:
        """When a message was said or, without one, when the event happened: never after it was accepted."""
        offset = ((message and message.at) or self.at or self.accepted_at).tzinfo
        return self.given_time(message) or self._latest_time().astimezone(offset)

    def given_time(self, message: Message | None = None) -> datetime | None:
        """The time that the sender gave. None if it gave none, or one in the future.

        Use this to tell a repeated message from a resent one: `said_at` may differ on each resend.
        """
        given = (message and message.at) or self.at
        if given and given <= self._latest_time() + timedelta(seconds=CLOCK_SKEW_SECONDS):
            return given
        return None

    def _latest_time(self) -> datetime:
        # The clock that stamped `accepted_at` may itself have been ahead.
        return min(self.accepted_at, datetime.now(UTC))


class Source(Annotations, Message):
    """A message that a store holds. `session`, `user` and `id` identify it."""

    id: str
    at: Moment
    session: str
    place: int = 0
    """Its position in the session, from 0."""
    user: str | None = None
    shared: bool = False
    """It is meant for every user of the store."""
    unattributed: bool = False
    """It came with no user, in a session whose name several users have. It could be any of theirs."""
    sent_id: str | None = None
    """The sender's id, when another message already had it and `id` had to be made up."""
    agent: str | None = None
    event: str = ""
    """The key of the event that brought it."""
    job: str = ""
    """The intake job that stored it."""
    timed: bool = True
    """False when the sender gave no time, so that `at` is when the event was accepted."""
    aside: bool = False
    """Sent directly to afterturn, as by `remember`, and so not part of the host's transcript."""

    @property
    def speaker(self) -> str:
        """Who "I" is in this message."""
        if self.role == "user":
            return self.name or self.user or THE_USER
        return self.name or f"the {self.role}"


class SourceOutcome(Contract):
    """How a session's run went, as reported after the message `after`."""

    outcome: Outcome
    session: str
    after: str | None = None
    at: Moment
    user: str | None = None
    shared: bool = False
    unattributed: bool = False
    event: str
