"""The actions that feedback requests on memories, and their results."""

from typing import Literal

from pydantic import Field

from afterturn.contracts.base import Contract
from afterturn.contracts.candidates import Candidate
from afterturn.contracts.memories import Memory

Action = Literal["add", "update", "archive", "delete", "reinforce"]

MESSAGE_PREFIX = "feedback-"
"""The prefix of the message id under which explicit feedback is stored as a source."""


class Step(Contract):
    """One action that feedback asks for."""

    action: Action
    quote: str
    """The words that ask for it."""
    target: str = ""
    """The memory's id. Empty for `add`."""
    candidate: Candidate | None = None
    """The new statement, for `add` and `update`."""
    model: str | None = None
    prompt: str | None = None


class Applied(Contract):
    action: Action
    memory: Memory
    """The memory after the action. After `update`, the new version."""
    replaced: list[Memory] = Field(default_factory=list)


class FeedbackResult(Contract):
    actions: list[Applied] = Field(default_factory=list)
    reason: str | None = None
    """Why the feedback, or a part of it, changed nothing."""
    candidates: list[Memory] = Field(default_factory=list)
    """The memories that it might have meant, when that was unclear."""
