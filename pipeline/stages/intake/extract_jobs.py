"""Divide an event's new messages into extraction jobs."""

from collections.abc import Iterator

from afterturn.contracts.events import Source
from afterturn.contracts.jobs import Job, Stage
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.store.layout import session_key

_JOB_CHARACTERS = 40_000
"""The size at which a job is closed: about 10,000 tokens of English."""


def extractions(job: Job, new: list[Source]) -> Iterator[Job]:
    """A long transcript is split into several jobs, so that a failure repeats little work."""
    first, size = 0, 0
    for count, source in enumerate(new, 1):
        size += len(source.content)
        if size >= _JOB_CHARACTERS or count == len(new):
            yield Job(
                id=digest(job.id, first, length=20),
                stage=Stage.EXTRACT,
                store=job.store,
                event=job.event,
                backfill=job.backfill,
                session=session_key(source.session, source.user),
                first=new[first].place,
                last=source.place,
                size=size,
            )
            first, size = count, 0
