"""Jobs: ids and numbers only. Text stays in the outbox and the store."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Literal

from pydantic import Field

from afterturn.contracts.base import Contract


class Stage(StrEnum):
    INTAKE = "intake"
    EXTRACT = "extract"
    VALIDATE = "validate"
    EVOLVE = "evolve"
    DREAM = "dream"
    DELIVER = "deliver"

    @property
    def own(self) -> bool:
        """Whether its jobs are background work on a whole store, rather than a step in processing an event."""
        return self not in (Stage.INTAKE, Stage.EXTRACT, Stage.VALIDATE)


MEMORY_STAGES = tuple(stage for stage in Stage if stage != Stage.DELIVER)
"""The stages that every pipeline runs. Deliver has a worker only in a home with webhooks."""

State = Literal["waiting", "queued", "running", "done", "skipped", "dead"]


class Job(Contract):
    version: Literal[1] = 1
    id: str
    stage: Stage
    store: str
    event: str | None = None
    """The key of the published event that it serves. None for the pipeline's own work."""
    backfill: bool = False
    delivery: str | None = None
    """The outbox file that brought the event."""
    session: str | None = None
    """An opaque key for the session."""
    argument: str | None = None
    """For the pipeline's own work: a word or an opaque id that says what is asked. Never text."""
    traceparent: str | None = None
    """The OpenTelemetry span that led to it, as W3C trace context."""
    first: int = 0
    last: int = 0
    """`first` to `last` are its messages' positions in the session; for intake, its line in the delivery."""
    size: int = 0
    """Characters to read, by which batches are bounded."""
    turn: int | None = None
    """Its rank in the order of arrival, which a later stage's job inherits."""
    state: State = "waiting"
    attempts: int = 0
    reason: str | None = None
    count: int = 0
    """Its output: the number of messages stored, candidates proposed, or candidates kept."""
    input_tokens: int = 0
    output_tokens: int = 0
    calls: int = 0
    created: float = 0
    due: float = 0
    started: float | None = None
    finished: float | None = None
    discarded_by: str | None = None
    """For a dead letter that was discarded: the operator's token or local account."""
    discarded_at: float | None = None

    @property
    def is_discarded(self) -> bool:
        return self.state == "skipped" and self.reason == "discarded"

    @property
    def shown_state(self) -> str:
        """Its state for people, to whom a discarded job is not the same as one that had nothing to do."""
        return "discarded" if self.is_discarded else self.state

    @property
    def shown_reason(self) -> str | None:
        """Its reason for people. A discarded job's says by whom and when, if that was recorded."""
        if self.discarded_at is None:
            return self.reason
        when = datetime.fromtimestamp(self.discarded_at, UTC)
        return f"discarded by {self.discarded_by} at {when:%Y-%m-%d %H:%M:%S} UTC"


class Ending(Contract):
    """How a job ended without failing, and the jobs that follow from it."""

    job: str
    skipped: str | None = None
    """The reason, when there was nothing to do."""
    count: int = 0
    following: list[Job] = Field(default_factory=list)
