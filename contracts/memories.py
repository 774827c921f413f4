"""A memory: a statement with its evidence, its two times and its place in a version chain."""

from datetime import date
from typing import Any, Literal

from pydantic import Field

from afterturn.contracts.annotations import Annotations
from afterturn.contracts.base import Contract, Moment
from afterturn.contracts.candidates import Finding, Statement

Status = Literal["active", "superseded", "archived", "expired", "quarantined"]
Origin = Literal["extracted", "remembered", "written", "edited"]
"""From a conversation, from `remember`, from a file that a person wrote, or reworded by a person."""


class Evidence(Contract):
    session: str
    message: str
    quote: str = ""
    at: Moment | None = None
    user: str | None = None
    shared: bool = False
    unattributed: bool = False
    """As in `Source`: the message could be any of several users'."""
    agent: str | None = None
    expires: Moment | None = None
    """When the message expires. A memory that was also said in other messages may outlast it."""
    file: str = ""
    """The source trace that holds the message, relative to the memory's own file."""


class Memory(Annotations, Statement):
    id: str
    status: Status = "active"
    user: str | None = None
    """The user who owns it."""
    shared: bool = False
    """It is visible to every user of the store."""
    key: str = ""
    """The normalised topic. Empty when the statement can replace nothing."""
    valid_from: Moment | None = None
    """When it became true, by the messages' own times."""
    valid_to: Moment | None = None
    expires_on: date | None = None
    """Its last day, by its own words. After it the memory is history; after `expires` it is not served at all."""
    learned_at: Moment | None = None
    """When the store came to believe it, by the store's clock."""
    retired_at: Moment | None = None
    edited_at: Moment | None = None
    """When `update` last changed its text."""
    supersedes: list[str] = Field(default_factory=list)
    superseded_by: str | None = None
    sources: list[Evidence] = Field(default_factory=list)
    origin: Origin = "extracted"
    model: str | None = None
    prompt: str | None = None
    findings: list[Finding] = Field(default_factory=list)
    """What validation corrected. The other checks passed."""
    reason: str | None = None
    """Why it is not active, where the status alone does not say."""
    decided: bool = False
    """A person chose its text or status. Dreams and re-consolidation do not override that choice."""
    pinned: bool = False
    """It is in every prompt block of those who may see it, whatever the query."""
    reinforced: int = 0
    """How often feedback has confirmed it."""
    extra: dict[str, Any] = Field(default_factory=dict, exclude=True)
    """Frontmatter that a person added, kept through rewrites."""
    path: str = ""
    """Absolute in results; relative to the store in change sets and the index."""

    def overdue(self, today: date) -> bool:
        return self.status == "active" and self.expires_on is not None and self.expires_on < today
