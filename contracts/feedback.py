"""What feedback asks of the memories, and what came of it."""

from typing import Literal

from pydantic import Field

from afterturn.contracts.base import Contract
from afterturn.contracts.candidates import Candidate
from afterturn.contracts.memories import Memory

Action = Literal["add", "update", "archive", "delete", "reinforce"]

MESSAGE_PREFIX = "feedback-"
"""Of the id under which explicit feedback is kept as a source."""


class Step(Contract):
    """One action that feedback asks for."""

    action: Action
    quote: str
    """The words that ask for it."""
    target: str = ""
    """The memory's id. Empty for `add`."""
    candidate: Candidate | None = None
    """What is to hold, for `add` and `update`."""
    model: str | None = None
    prompt: str | None = None


class Applied(Contract):
    action: Action
    memory: Memory
    """As it now stands. After `update`, the new version."""
    replaced: list[Memory] = Field(default_factory=list)


class FeedbackResult(Contract):
    actions: list[Applied] = Field(default_factory=list)
    reason: str | None = None
    """Why the feedback, or a part of it, changed nothing."""
    candidates: list[Memory] = Field(default_factory=list)
    """The memories that it might have meant, when that was unclear."""
