"""What a model wrote about one session or one user, with the evidence for each sentence."""

from pydantic import Field

from afterturn.contracts.base import Contract
from afterturn.contracts.memories import Evidence


class SummarySentence(Contract):
    text: str
    sources: list[Evidence] = Field(min_length=1)
    memories: dict[str, str] = Field(default_factory=dict)
    """The memories that it was written from: the text that each had, by id."""
    sources_hash: str
    """Of its messages as a reader got them then. It changes when part of one is forgotten or corrected."""


class WrittenSummary(Contract):
    """The summary of a session or, without a session, a user's profile."""

    user: str | None = None
    session: str | None = None
    sentences: list[SummarySentence] = Field(default_factory=list)
    next_place: int = 0
    """For a session: the place of the first message that the model has not read."""
    memories_hash: str = ""
    """For a profile: of the memories that the model read."""
    model: str | None = None
    prompt: str | None = None
