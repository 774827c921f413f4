"""Intake for a re-consolidation: copy the live store's messages into its shadow store."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from afterturn.contracts.changes import ChangeSet
from afterturn.contracts.events import Source
from afterturn.contracts.jobs import Ending, Job, Stage
from afterturn.pipeline.stages.context import Context
from afterturn.pipeline.stages.intake.extract_jobs import extractions
from afterturn.pipeline.store import journal, traces
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.shadow_plan import read_plan


def replay(context: Context, jobs: Sequence[Job]) -> list[Ending]:
    return [_replay(context, job) for job in jobs]


def _replay(context: Context, job: Job) -> Ending:
    shadow = context.store
    with shadow.writing() as writer:
        if (plan := read_plan(shadow.layout)) is None or plan.id != job.argument:
            return Ending(job=job.id, skipped="the re-consolidation was cancelled")
        sources = list(_sources(shadow.live.layout, job))
        writer.commit(ChangeSet(stage=Stage.INTAKE, jobs=[job.id], sources=list(sources)))
    # Extract turn by turn, as the first time. Asides were addressed to afterturn, and are not extracted.
    turns = groupby((source for source in sources if not source.aside), lambda s: (s.session, s.job))
    following = [
        extraction
        for number, (_, turn) in enumerate(turns)
        for extraction in extractions(job.but(id=f"{job.id}-{number}"), list(turn))
    ]
    return Ending(job=job.id, count=len(sources), following=following)


def _sources(live: Layout, job: Job) -> Iterator[Source]:
    """The messages that the live store's commits `job.first` to `job.last` appended."""
    for number in range(job.first, job.last + 1):
        record = journal.record(live, number)
        for append in record.appends if record else ():
            yield from (
                item for item in traces.parse(traces.appended(live, append)) if isinstance(item, Source)
            )
