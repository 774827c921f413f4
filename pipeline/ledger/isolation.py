"""Which batches must not share a process. When a process dies, every job in it loses an attempt."""

from afterturn.pipeline.ledger.ledger import Ledger

WORKER_DIED = "its worker died, or was ended at a time limit"
"""The reason that is recorded on the jobs of a batch whose process is gone."""


def needs_own_process(ledger: Ledger, batch: str) -> bool:
    """Whether the batch is one job that may have killed a process, or that has only one attempt left.

    So a job that keeps killing its worker costs the jobs beside it one attempt, and never their last. A batch
    of several jobs uses no attempt.
    """
    jobs = ledger.db.execute("SELECT attempts, reason FROM jobs WHERE batch = ? LIMIT 2", (batch,)).fetchall()
    if len(jobs) != 1:
        return False
    attempts, reason = jobs[0]
    return bool(attempts + 1 >= ledger.settings.max_attempts or (attempts and reason == WORKER_DIED))
