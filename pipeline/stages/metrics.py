"""Record the metrics of a finished batch."""

import time
from collections.abc import Sequence

from afterturn.contracts.candidates import Usage
from afterturn.contracts.jobs import Ending, Job
from afterturn.pipeline.home import metrics
from afterturn.pipeline.ledger.event_times import accepted_at
from afterturn.pipeline.ledger.ledger import Ledger


def measure_batch(
    jobs: Sequence[Job], endings: Sequence[Ending] | None, usage: Usage, seconds: float
) -> None:
    """Count the batch's jobs, time and model usage. `endings` is None if the batch failed."""
    stage = jobs[0].stage.value
    metrics.observe("stage", stage, seconds=seconds)
    if endings is None:
        metrics.count("jobs", stage, "failed", by=len(jobs))
    for ending in endings or ():
        metrics.count("jobs", stage, "skipped" if ending.skipped else "done")
    metrics.count("model_calls", stage, by=usage.calls)
    metrics.count("tokens", stage, "input", by=usage.input_tokens)
    metrics.count("tokens", stage, "output", by=usage.output_tokens)


def measure_delays(ledger: Ledger, jobs: Sequence[Job], endings: Sequence[Ending]) -> None:
    """Record the time from an event's acceptance until now, for each job that committed memories."""
    committed = {ending.job for ending in endings if ending.count}
    for job in (job for job in jobs if job.id in committed):
        if accepted := accepted_at(ledger, job.event):
            lane = "backfill" if job.backfill else "live"
            metrics.observe("event_to_recall", lane, seconds=time.time() - accepted)
