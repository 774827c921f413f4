"""Copying the ledger while it is in use, and making such a copy the ledger of another home."""

import sqlite3
from collections.abc import Set
from contextlib import closing
from pathlib import Path

from afterturn.contracts.errors import StoreDamaged
from afterturn.contracts.jobs import Job
from afterturn.pipeline.home.database import connect
from afterturn.pipeline.home.ids import random_id
from afterturn.pipeline.ledger.ledger import Ledger


def copy_ledger(path: Path, copy: Path, timeout: float) -> None:
    """Copy it as of one transaction, without making a writer wait or upgrading its schema."""
    try:
        with closing(connect(path, timeout)) as db:
            # Unlike a copy of its pages, this leaves out deleted rows.
            db.execute("VACUUM INTO ?", (str(copy),))
        with closing(connect(copy, timeout)) as db:
            db.execute("PRAGMA journal_mode = WAL")  # The copy does not inherit it.
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
            raise StoreDamaged(f"{path} is corrupt, so no backup was made; run `afterturn repair`") from None
        raise


def adopt_copy(ledger: Ledger, deliveries: Set[str]) -> None:
    """Cut a copy's ties to the processes of its old home. `deliveries` are those in the new home's outbox."""
    with ledger.writing():
        db = ledger.db
        # With queues of its own, the copy can share a Redis with the original.
        db.execute("UPDATE node SET id = ?", (random_id(12),))
        db.execute("DELETE FROM calls")
        # A job that ran alone was charged an attempt, which it did not get to finish.
        db.execute(
            "UPDATE jobs SET attempts = attempts - 1 WHERE state = 'running' AND attempts > 0 AND batch IN "
            "(SELECT batch FROM jobs WHERE batch IS NOT NULL GROUP BY batch HAVING count(*) = 1)"
        )
        db.execute("UPDATE jobs SET state = 'waiting', batch = NULL WHERE batch IS NOT NULL")
        # These events arrived after the outbox was copied, so their jobs would have nothing to read.
        waiting = ledger.jobs("open = 1 AND stage = 'intake' AND delivery IS NOT NULL")
        late = [job for job in waiting if job.delivery not in deliveries]
        db.executemany("DELETE FROM jobs WHERE id = ?", [(job.id,) for job in late])
        db.executemany(
            "DELETE FROM events WHERE key = ? AND NOT EXISTS (SELECT 1 FROM jobs WHERE event = events.key)",
            [(job.event,) for job in late],
        )


def add_stored_event(ledger: Ledger, intake: Job, following: list[Job]) -> None:
    """Record an event that its store already holds, with the jobs that follow. Call it within `writing`."""
    ledger.db.execute(
        "INSERT INTO events VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
        (intake.event, intake.store, intake.created),
    )
    ledger.add([intake, *following])
    ledger.db.execute(
        "UPDATE jobs SET state = 'done', open = 0, finished = created WHERE id = ?", (intake.id,)
    )


def has_history(path: Path, timeout: float) -> bool:
    """False for a ledger that a command such as `status` has only created."""
    with closing(connect(path, timeout)) as db:
        try:
            used = "SELECT 1 FROM events UNION ALL SELECT 1 FROM jobs UNION ALL SELECT 1 FROM pauses"
            return db.execute(used).fetchone() is not None
        except sqlite3.DatabaseError:
            return True
