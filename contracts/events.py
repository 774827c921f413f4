"""Events as they stand in the outbox, and their messages as they stand in a store's sources.

By then they are redacted and in one shape, whichever provider's format they were sent in.
"""

from typing import Literal

from pydantic import Field

from afterturn.contracts.base import Contract, Moment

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


class Event(Contract):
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
    agent: str | None = None
    user: str | None = None
    shared: bool = False
    """It is meant for every user of the store."""
    messages: list[Message] = Field(default_factory=list)
    outcome: Outcome | None = None


class Source(Message):
    """A message that a store holds. `session` and `id` identify it."""

    id: str
    at: Moment
    session: str
    place: int = 0
    """Its position in the session, from 0."""
    user: str | None = None
    agent: str | None = None
    event: str = ""
    """The key of the event that brought it."""
    job: str = ""
    """The intake job that stored it."""
    timed: bool = True
    """False when the sender gave no time, so that `at` is when the event was accepted."""
    aside: bool = False
    """Said to afterturn itself, as by `remember`. It is no part of the host's transcript."""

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
    event: str
