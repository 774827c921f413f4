"""A question put to a store."""

from typing import Literal

from pydantic import Field

from afterturn.contracts.annotations import Metadata
from afterturn.contracts.base import Contract, Moment
from afterturn.contracts.candidates import Kind


class Filter(Contract):
    """What a memory or a message must have, all of it, to be read."""

    tags: list[str] = Field(default_factory=list)
    metadata: Metadata = Field(default_factory=dict)
    kind: Kind | None = None
    agent: str | None = None
    session: str | None = None

    def __bool__(self) -> bool:
        return bool(self.tags or self.metadata or self.kind or self.agent or self.session)


class Query(Contract):
    text: str
    limit: int = Field(default=10, ge=1, le=1000)
    budget: int = Field(default=4000, ge=0)
    """Characters of context."""
    as_of: Moment | None = None
    """What was true then, by the messages' own times."""
    known_at: Moment | None = None
    """What the store believed then, by its own clock."""
    since: Moment | None = None
    """With `until`, a range with both ends included: by when a thing happened, or else when it was said."""
    until: Moment | None = None
    effort: Literal["low", "high"] = "low"
    answer: bool = False
    user: str | None = None
    all_users: bool = False
    explain: bool = False
    filter: Filter | None = None
