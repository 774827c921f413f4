"""Small questions about the states of jobs, each answered from one partial index."""

from afterturn.contracts.jobs import Job
from afterturn.pipeline.ledger.ledger import Ledger


def dead_jobs(ledger: Ledger, store: str | None) -> list[Job]:
    """The dead letters of one store or of all, oldest first."""
    # The `+` keeps SQLite from scanning the whole table in the order of its primary key.
    return ledger.jobs("state = 'dead' AND (?1 IS NULL OR store = ?1) ORDER BY +number", store)


def has_unfinished_jobs(ledger: Ledger) -> bool:
    return ledger.db.execute("SELECT 1 FROM jobs INDEXED BY open_jobs WHERE open = 1").fetchone() is not None


def has_waiting_intake(ledger: Ledger) -> bool:
    sql = "SELECT 1 FROM jobs INDEXED BY waiting_jobs WHERE state = 'waiting' AND stage = 'intake'"
    return ledger.db.execute(sql).fetchone() is not None
