"""The log lines for a batch that a worker has run."""

import structlog

from afterturn.contracts.errors import DatabaseUnavailable
from afterturn.contracts.jobs import Job
from afterturn.pipeline.stages.runner import BatchReport

log = structlog.get_logger()


def log_batch(report: BatchReport) -> None:
    jobs = report.jobs
    if isinstance(failure := report.failure, DatabaseUnavailable):
        # One line, since the outage has nothing to do with any of the jobs.
        log.warning("batch interrupted", stage=jobs[0].stage.value, store=jobs[0].store, reason=str(failure))
        return
    if failure:
        for job in jobs:
            log.warning("job failed", **_ids(job), error=type(failure).__name__, reason=str(failure))
        return
    by_id = {job.id: job for job in jobs}
    # Under backlog, a line for each job would cost as much as the jobs do.
    write = log.info if len(jobs) == 1 else log.debug
    for ending in report.endings:
        line = "job skipped" if ending.skipped else "job done"
        write(line, **_ids(by_id[ending.job]), reason=ending.skipped, count=ending.count)
    if len(jobs) > 1:
        milliseconds = round(report.seconds * 1000)
        log.info(
            "batch done", stage=jobs[0].stage.value, store=jobs[0].store, jobs=len(jobs), ms=milliseconds
        )


def _ids(job: Job) -> dict[str, str | None]:
    return {"stage": job.stage.value, "store": job.store, "job": job.id, "event_key": job.event}
