"""Old finished jobs are deleted, and only counted. What an unfinished event or a shadow store needs is kept."""

from collections import Counter

from afterturn.pipeline.ledger.ledger import Ledger

JOBS_PER_STEP = 1000

# An own job that succeeded is what shows that an earlier one's death is no longer a problem.
_PRUNE = """
DELETE FROM jobs WHERE number IN (
    SELECT number FROM jobs AS job INDEXED BY prunable_jobs
    WHERE state IN ('done', 'skipped') AND store NOT LIKE '%@shadow' AND finished < ?
    AND CASE WHEN event IS NULL
        THEN NOT EXISTS (
            SELECT 1 FROM jobs INDEXED BY dead_jobs WHERE state = 'dead' AND store = job.store AND stage = job.stage
        )
        ELSE NOT EXISTS (
            SELECT 1 FROM jobs INDEXED BY jobs_by_event WHERE event = job.event AND state NOT IN ('done', 'skipped')
        )
    END
    LIMIT ?
) RETURNING store, stage, state
"""


def prune(ledger: Ledger, before: float) -> int:
    """One short step, so that no other writer waits long. Returns how many jobs went."""
    with ledger.writing():
        gone = Counter(map(tuple, ledger.db.execute(_PRUNE, (before, JOBS_PER_STEP))))
        ledger.db.executemany(
            "INSERT INTO pruned VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT (store, stage, state) DO UPDATE SET jobs = jobs + ?4",
            [(*kind, jobs) for kind, jobs in gone.items()],
        )
    return gone.total()
