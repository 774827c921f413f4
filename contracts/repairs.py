"""Undoing commits, and rebuilding a store from its sources."""

from pydantic import ConfigDict, Field

from afterturn.contracts.base import Contract, Moment
from afterturn.contracts.results import Commit


class FileDiff(Contract):
    path: str
    diff: str
    """In the unified format."""


class MemoryChange(Contract):
    id: str
    change: str
    """One word, such as `added`, `changed`, `restored`, `archived` or `deleted`."""
    text: str
    before: str | None = None
    """Its earlier text, if that differs."""


class ShownChange(MemoryChange):
    path: str
    was: str | None = None
    """Its earlier status, if the commit changed that."""
    reason: str | None = None
    """Why it has its new status."""
    superseded_by: str | None = None


class ShownCommit(Commit):
    memories: list[ShownChange] = Field(default_factory=list)
    files: list[FileDiff]


class Undo(Contract):
    """What to revert. A commit must meet every condition that is given."""

    model_config = ConfigDict(extra="forbid")

    commits: list[str] = Field(default_factory=list)
    since: Moment | None = None
    until: Moment | None = None
    session: str | None = None
    user: str | None = None
    """Whose session it is. It is needed where several users have a session of that name."""
    model: str | None = None
    prompt: str | None = None


class Clash(Contract):
    """A file that was not reverted, because a later commit changed the same content."""

    path: str
    reason: str


class Reverted(Contract):
    commit: str | None = None
    """None for a preview, and when there was nothing to undo."""
    reverted: list[str] = Field(default_factory=list)
    changes: list[MemoryChange] = Field(default_factory=list)
    files: list[str] = Field(default_factory=list)
    """Reverted files other than memories."""
    conflicts: list[Clash] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    """What retention has put out of reach."""
    preview_id: str | None = None
    """Names the changes that are listed. Give it back to apply these and no others."""


class Estimate(Contract):
    store: str
    messages: int
    calls: int
    input_tokens: int
    output_tokens: int


class Rebuild(Contract):
    """A re-consolidation's progress and, once it is complete, what it would change."""

    store: str
    jobs: int = 0
    pending: int = 0
    dead: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    added: list[MemoryChange] = Field(default_factory=list)
    changed: list[MemoryChange] = Field(default_factory=list)
    dropped: list[MemoryChange] = Field(default_factory=list)
    unchanged: int = 0
    without_sources: int = 0
    """Memories that are kept and not rebuilt, because retention has dropped messages that they cite."""
    preview_id: str | None = None
    """Names the changes that are listed. Give it back to apply these and no others."""
    applied: bool = False
    commit: str | None = None


class Rebuilds(Contract):
    estimates: list[Estimate]
    stores: list[Rebuild]
