"""The options of a dream (background consolidation of memories), and its report."""

from enum import StrEnum
from typing import Literal

from pydantic import Field

from afterturn.contracts.base import Contract
from afterturn.contracts.memories import Memory

SET_ASIDE = "dream: "
"""The prefix of `reason` in each memory that a dream archived."""


def set_aside(memory: Memory) -> bool:
    """Whether a dream archived it as redundant. It is not false or forgotten, so its sources stay recallable."""
    return memory.status == "archived" and (memory.reason or "").startswith(SET_ASIDE)


class Occasion(StrEnum):
    """Why a dream job was queued. It is the job's `argument`."""

    IF_DUE = "if-due"
    NOW = "now"
    DRY_RUN = "dry-run"


class DreamChange(Contract):
    action: Literal["added", "changed", "moved", "merged", "superseded", "expired", "archived"]
    memory: str
    text: str
    by: str | None = None
    """The memory that took its place."""


class Ailment(Contract):
    """A problem that a dream found and that a person must fix."""

    path: str
    fault: str


class DreamReport(Contract):
    store: str
    outcome: Literal["queued", "unchanged", "planned", "held", "applied", "discarded"]
    job: str | None = None
    """The job that ran it, or will."""
    commit: str | None = None
    examined: int = 0
    """The memories that changed since the last dream."""
    active: int = 0
    """The store's active memories, before the dream."""
    retired: int = 0
    """How many fewer are active after it."""
    left: int = 0
    """Memories that the model has yet to read. The next dream goes on with them."""
    summaries: int = 0
    """Sessions whose summary the model brought up to date."""
    profiles: int = 0
    """Users whose written profile it brought up to date."""
    summaries_left: bool = False
    """Whether more of either are waiting for the next dream."""
    changes: list[DreamChange] = Field(default_factory=list)
    health: list[Ailment] = Field(default_factory=list)
    diff: str = ""
    """The diff of the files, for a dream that was not applied. An applied dream's diff is in the journal."""
