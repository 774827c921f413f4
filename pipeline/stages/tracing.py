"""The spans of a batch: one for each job, in the trace of the event that it serves."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from afterturn.contracts.jobs import Ending, Job
from afterturn.pipeline.home import tracing


@contextmanager
def job_spans(jobs: Sequence[Job]) -> Iterator[list[tracing.Span]]:
    shared: tracing.Attributes = {"afterturn.store": jobs[0].store, "afterturn.batch.size": len(jobs)}
    parents = [job.traceparent for job in jobs]
    with tracing.spans(f"afterturn.{jobs[0].stage}", "CONSUMER", parents, shared) as spans:
        for span, job in zip(spans, jobs, strict=False):  # There are no spans while tracing is off.
            span.set({"afterturn.job": job.id, "afterturn.event": job.event})
        yield spans


def with_traces(endings: list[Ending], spans: Sequence[tracing.Span], jobs: Sequence[Job]) -> list[Ending]:
    """Note each ending on its span, and make that span the parent of the event's following jobs."""
    if not spans:
        return endings
    by_job = {job.id: span for job, span in zip(jobs, spans, strict=True)}
    traced = []
    for ending in endings:
        span = by_job[ending.job]
        span.set(
            {"afterturn.outcome": "skipped" if ending.skipped else "done", "afterturn.count": ending.count}
        )
        following = [job.but(traceparent=span.traceparent) if job.event else job for job in ending.following]
        traced.append(ending.but(following=following))
    return traced
