"""Deleting old finished jobs, keeping only their counts. Jobs of unfinished events and shadow stores stay."""

from collections import Counter

from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.lock_names import PRUNING_LOCK

JOBS_PER_STEP = 1000  # Few enough that no other writer waits long for the transaction.

# A finished internal job is kept while a dead one exists: it shows `status` that the failure is over.
# The jobs of a discarded event are kept, or it would count as done and not say who discarded it.
_PRUNE = """
DELETE FROM jobs WHERE number IN (
    SELECT number FROM jobs AS job INDEXED BY prunable_jobs
    WHERE state IN ('done', 'skipped') AND store NOT LIKE '%@shadow' AND finished < ?
    AND CASE WHEN event IS NULL
        THEN NOT EXISTS (
            SELECT 1 FROM jobs INDEXED BY dead_jobs WHERE state = 'dead' AND store = job.store AND stage = job.stage
        )
        ELSE NOT EXISTS (
            SELECT 1 FROM jobs INDEXED BY jobs_by_event WHERE event = job.event
            AND (state NOT IN ('done', 'skipped') OR reason = 'discarded')
        )
    END
    LIMIT ?
) RETURNING store, stage, state
"""


def prune(ledger: Ledger, before: float) -> int:
    """Delete up to `JOBS_PER_STEP` jobs that finished before this Unix time, and return how many."""
    with ledger.writing(PRUNING_LOCK):
        gone = Counter(map(tuple, ledger.db.execute(_PRUNE, (before, JOBS_PER_STEP))))
        ledger.db.executemany(
            "INSERT INTO pruned VALUES (?, ?, ?, ?) "
            "ON CONFLICT (store, stage, state) DO UPDATE SET jobs = pruned.jobs + excluded.jobs",
            [(*kind, jobs) for kind, jobs in gone.items()],
        )
    return gone.total()
