"""Looking up the unfinished jobs that come before a batch."""

from collections.abc import Sequence

from afterturn.contracts.jobs import Job, Stage
from afterturn.pipeline.ledger.ledger import Ledger

_MOST_JOBS = 1_000
"""Enough for all the batches that run at once by default, and few enough to read for every batch."""


def earlier_jobs(ledger: Ledger, batch: Sequence[Job], stage: Stage) -> list[tuple[Job, str]]:
    """The store's earlier jobs that are being extracted, or await validation, each with its state. Oldest first.

    "Earlier" is a strict order among batches, so no two batches can wait for each other.
    """
    rows = ledger.db.execute(
        "SELECT * FROM jobs INDEXED BY open_jobs WHERE open = 1 AND store = ? AND turn < ? "
        "AND stage = ? AND (stage = 'validate' OR batch IS NOT NULL) ORDER BY turn DESC LIMIT ?",
        (batch[0].store, min(job.turn or 0 for job in batch), stage.value, _MOST_JOBS),
    ).fetchall()
    return [(Job.model_validate(dict(row)), row["state"]) for row in reversed(rows)]
