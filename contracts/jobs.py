"""Jobs: ids and numbers only. Text stays in the outbox and the store."""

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


class Ending(Contract):
    """How a job ended without failing, and the jobs that follow from it."""

    job: str
    skipped: str | None = None
    """The reason, when there was nothing to do."""
    count: int = 0
    following: list[Job] = Field(default_factory=list)
