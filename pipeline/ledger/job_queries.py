"""Finding jobs by id, event, store or state."""

from collections.abc import Sequence

from afterturn.contracts.jobs import Job, Stage
from afterturn.pipeline.ledger.backends.interface import ListParameter
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.lock_names import ALL_RELEASE_LOCKS, store_lock

# A unary `+` before a column keeps SQLite from choosing that column's index, where another is far better.


def find_job(ledger: Ledger, job_id: str) -> Job | None:
    return next(iter(ledger.jobs("id = ?", job_id)), None)


def is_open(ledger: Ledger, job_id: str) -> bool:
    return bool(ledger.jobs("id = ? AND +open = 1", job_id))


def open_jobs(ledger: Ledger, store: str, stage: Stage) -> list[Job]:
    return ledger.jobs("open = 1 AND store = ? AND stage = ?", store, stage.value)


def open_stages(ledger: Ledger, stores: Sequence[str]) -> list[Stage]:
    """The stages that have unfinished jobs for any of these stores. Deliver is left out: it writes no store."""
    sql = (
        "SELECT DISTINCT stage FROM jobs "
        "WHERE open = 1 AND stage != 'deliver' AND store IN (SELECT value FROM json_each(?))"
    )
    return [Stage(stage) for (stage,) in ledger.db.execute(sql, (ListParameter(stores),))]


def unfinished_jobs(ledger: Ledger, store: str) -> list[Job]:
    """Open jobs and dead letters. One query, so that a job that moves from one state to another is not missed."""
    return ledger.jobs(
        "number IN (SELECT number FROM jobs WHERE open = 1 AND store = ?1 "
        "UNION ALL SELECT number FROM jobs WHERE state = 'dead' AND store = ?1) ORDER BY +number",
        store,
    )


def dead_jobs(ledger: Ledger, store: str | None) -> list[Job]:
    """The dead letters of one store or of all, oldest first."""
    return ledger.jobs("state = 'dead' AND (store = ?1 OR ?1 IS NULL) ORDER BY +number", store)


def dead_jobs_after(ledger: Ledger, store: str | None, number: int, limit: int) -> list[tuple[int, Job]]:
    """A page of `dead_jobs`, each with its number."""
    sql = (
        "SELECT * FROM jobs WHERE state = 'dead' AND (store = ?1 OR ?1 IS NULL) AND +number > ?2 "
        "ORDER BY +number LIMIT ?3"
    )
    found = ledger.db.execute(sql, (store, number, limit))
    return [(row["number"], Job.model_validate(dict(row))) for row in found]


def has_unfinished_jobs(ledger: Ledger) -> bool:
    sql = "SELECT 1 FROM jobs INDEXED BY open_jobs WHERE open = 1 LIMIT 1"
    return ledger.db.execute(sql).fetchone() is not None


def has_waiting_intake(ledger: Ledger) -> bool:
    sql = "SELECT 1 FROM jobs INDEXED BY waiting_jobs WHERE state = 'waiting' AND stage = 'intake'"
    # The order is that of the index, which leads PostgreSQL to it.
    return ledger.db.execute(f"{sql} ORDER BY store LIMIT 1").fetchone() is not None


def jobs_of_event(ledger: Ledger, store: str, event: str) -> list[Job]:
    """In the order of their creation. A store that was imported has the same keys as its original."""
    return ledger.jobs("event = ? AND +store = ? ORDER BY number", event, store)


def delete_jobs(ledger: Ledger, store: str) -> None:
    with ledger.writing(*ALL_RELEASE_LOCKS, store_lock(store)):
        ledger.db.execute("DELETE FROM jobs WHERE store = ?", (store,))
