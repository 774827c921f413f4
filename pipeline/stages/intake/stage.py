"""Intake: an event's new messages join their session's source trace, and are queued for extraction."""

from collections.abc import Sequence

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

_COMMIT_BYTES = 32 << 20


def intake(context: Context, jobs: Sequence[Job]) -> list[Ending]:
    if jobs[0].store.endswith(SHADOW):
        return replay(context, jobs)
    endings: list[Ending] = []
    events: list[tuple[Job, Event]] = []
    delivery, lines, size = None, list[bytes](), 0
    for job in jobs:
        if job.delivery != delivery:
            # The ledger does not know how large events are, so large ones make several commits.
            if size > _COMMIT_BYTES:
                endings += _take_in(context, events)
                events, size = [], 0
            delivery, lines = job.delivery, context.outbox.lines(job.delivery or "")
        try:
            events.append((job, Event.model_validate_json(lines[job.first])))
        except (IndexError, ValidationError):
            raise InvalidInput(
                f"the outbox file {job.delivery} is missing or damaged; send it again"
            ) from None
        size += len(lines[job.first])
    return endings + _take_in(context, events)


def _take_in(context: Context, events: list[tuple[Job, Event]]) -> list[Ending]:
    catalog = context.store.catalog
    endings = []
    added: list[Source | SourceOutcome] = []
    sessions = Sessions(catalog)
    with context.store.writing() as writer:
        covered = catalog.covered(job.id for job, _ in events)
        for job, event in events:
            outcome = None
            if job.id in covered:
                # The commit stood, and its worker died before the ledger heard of it.
                new = [s for s in catalog.sources("event = ? ORDER BY place", event.key) if s.job == job.id]
            else:
                new, outcome = sessions.take(event, job.id)
                added += [*new, outcome] if outcome else new
            skipped = (
                None if new or outcome else "all its messages are held" if event.messages else "no messages"
            )
            endings.append(
                Ending(job=job.id, skipped=skipped, count=len(new), following=list(extractions(job, new)))
            )
            if new or outcome:
                endings[-1].following.extend(evolution_for(event))
            if event.kind == "idle":
                endings[-1].following.append(gate_check(job.store))
        messages = sum(isinstance(item, Source) for item in added)
        fresh = [job.id for job, _ in events if job.id not in covered]
        writer.commit(
            ChangeSet(stage=Stage.INTAKE, jobs=fresh, sources=added, summary=f"{messages} new messages"),
            last=True,
        )
    return endings
