"""Intake: an event's new messages join their session's source trace, and are queued for extraction."""

from collections.abc import Iterator, Sequence

from pydantic import ValidationError

from afterturn.contracts.changes import ChangeSet
from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.events import Event, Source, SourceOutcome
from afterturn.contracts.jobs import Ending, Job, Stage
from afterturn.pipeline.home.paths import SHADOW
from afterturn.pipeline.stages.context import Context
from afterturn.pipeline.stages.dream.gate import gate_check
from afterturn.pipeline.stages.evolve.gate import evolution_for
from afterturn.pipeline.stages.intake.extract_jobs import extractions
from afterturn.pipeline.stages.intake.replay import replay
from afterturn.pipeline.stages.intake.sessions import Sessions
from afterturn.pipeline.store.queries.session_messages import messages_of_event

_COMMIT_BYTES = 32 << 20
"""Events are committed once they pass this size together. It bounds a worker's memory."""


def run(context: Context, jobs: Sequence[Job]) -> list[Ending]:
    if jobs[0].store.endswith(SHADOW):
        return replay(context, jobs)
    # There is no `_plan`: which messages are new can be decided only under the lock.
    return [ending for events in _read(context, jobs) for ending in _commit(context, events)]


def _read(context: Context, jobs: Sequence[Job]) -> Iterator[list[tuple[Job, Event]]]:
    """Load the jobs' events from the outbox, in groups that each fit one commit."""
    events: list[tuple[Job, Event]] = []
    delivery, lines, size = None, list[bytes](), 0
    for job in jobs:
        if job.delivery != delivery:
            # The ledger does not know how large events are, so a batch can be of any size.
            if size > _COMMIT_BYTES:
                yield events
                events, size = [], 0
            delivery, lines = job.delivery, context.outbox.lines(job.delivery or "")
        try:
            events.append((job, Event.model_validate_json(lines[job.first])))
        except (IndexError, ValidationError):
            raise InvalidInput(
                f"the outbox file {job.delivery} is missing or damaged; send it again"
            ) from None
        size += len(lines[job.first])
    yield events


def _commit(context: Context, events: list[tuple[Job, Event]]) -> list[Ending]:
    """Append the events' new messages and outcomes to their sessions."""
    catalog = context.store.catalog
    endings = []
    added: list[Source | SourceOutcome] = []
    sessions = Sessions(catalog)
    with context.store.writing() as writer:
        covered = catalog.covered(job.id for job, _ in events)
        for job, event in events:
            outcome = None
            if job.id in covered:
                # An earlier attempt committed, and its worker died before it told the ledger.
                new = [source for source in messages_of_event(catalog, event.key) if source.job == job.id]
            else:
                new, outcome = sessions.take(event, job.id)
                added += [*new, outcome] if outcome else new
            skipped = (
                None if new or outcome else "all its messages are held" if event.messages else "no messages"
            )
            following = _follow_up(job, event, new, outcome)
            endings.append(Ending(job=job.id, skipped=skipped, count=len(new), following=following))
        messages = sum(isinstance(item, Source) for item in added)
        fresh = [job.id for job, _ in events if job.id not in covered]
        writer.commit(
            ChangeSet(stage=Stage.INTAKE, jobs=fresh, sources=added, summary=f"{messages} new messages"),
            last=True,
        )
    return endings


def _follow_up(job: Job, event: Event, new: list[Source], outcome: SourceOutcome | None) -> list[Job]:
    """Extraction of the new messages, and a check whether evolution or a dream is due."""
    following = list(extractions(job, new))
    if new or outcome:
        following += evolution_for(event)
    if event.kind == "idle":
        following.append(gate_check(job.store))
    return following
