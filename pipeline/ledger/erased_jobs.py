"""Removing the traces of an erasure from the ledger: session names, and the jobs of the shadow store."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from afterturn.contracts.base import Contract
from afterturn.pipeline.home.corruption import is_corruption
from afterturn.pipeline.home.database import connect, transaction
from afterturn.pipeline.ledger.backends.interface import ListParameter, Queries
from afterturn.pipeline.ledger.ledger_file import LedgerFile
from afterturn.pipeline.ledger.lock_names import ALL_RELEASE_LOCKS, store_lock

if TYPE_CHECKING:
    from afterturn.pipeline.home.postgres.database import Database

_LOCK_SECONDS = 30  # The default of the `lock_seconds` setting.
_CHECKPOINT_ATTEMPTS = 25
_IN_LIST = "IN (SELECT value FROM json_each(?2))"


class ErasedJobs(Contract):
    """Which jobs an erasure affects."""

    sessions: list[str] = Field(default_factory=list)  # The keys of the sessions that were erased completely.
    intakes: list[str] = Field(default_factory=list)
    """The jobs whose events were cleared from the outbox."""


def clear_jobs(home: Path, store: str, leftovers: ErasedJobs) -> None:
    """Takes a path and not settings, because any process that opens the store may have to finish an erasure."""
    file = LedgerFile(home, _LOCK_SECONDS)
    if inode := file.inode():
        try:
            _clear_file(file.path, store, leftovers)
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            file.replace_damaged(inode)
    file.delete_damaged_copies()


def clear_cluster_jobs(database: "Database", store: str, leftovers: ErasedJobs) -> None:
    """Call it last in the erasure's transaction, since no node releases a job until that ends."""
    # Imported here, because they load psycopg.
    from afterturn.pipeline.ledger.backends.cluster import take_locks
    from afterturn.pipeline.ledger.backends.postgres_queries import PostgresQueries

    with database.transaction():
        take_locks(database, [*ALL_RELEASE_LOCKS, store_lock(store)])
        _clear_rows(PostgresQueries(database), store, leftovers)


def _clear_file(path: Path, store: str, leftovers: ErasedJobs) -> None:
    with closing(connect(path, _LOCK_SECONDS)) as db:
        if not db.execute("PRAGMA user_version").fetchone()[0]:
            return
        db.execute("PRAGMA secure_delete = ON")
        with transaction(db, path):
            _clear_rows(db, store, leftovers)
        # The write-ahead log still holds the old rows. Emptying it keeps writers out while it waits for
        # readers, so it is tried in short turns.
        db.execute("PRAGMA busy_timeout = 20")
        for _ in range(_CHECKPOINT_ATTEMPTS):
            if not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()["busy"]:
                break
            time.sleep(0.02)


def _clear_rows(db: Queries, store: str, leftovers: ErasedJobs) -> None:
    sessions = (store, ListParameter(leftovers.sessions))
    # The LIKE lets the database use the index of shadow stores' jobs.
    db.execute("DELETE FROM jobs WHERE store = ? AND store LIKE '%@shadow'", (f"{store}@shadow",))
    db.execute(
        "UPDATE jobs SET state = 'skipped', reason = 'erased', open = 0, batch = NULL, "
        "finished = ?3 "
        f"WHERE store = ?1 AND session {_IN_LIST} AND (open = 1 OR state = 'dead')",
        (*sessions, time.time()),
    )
    db.execute(f"UPDATE jobs SET session = NULL WHERE store = ?1 AND session {_IN_LIST}", sessions)
    # Dead intake jobs run once more, so that what remains of their events moves on.
    db.execute(
        "UPDATE jobs SET state = 'waiting', open = 1, attempts = 0, due = 0, finished = NULL, "
        f"reason = NULL WHERE store = ?1 AND id {_IN_LIST} AND state = 'dead'",
        (store, ListParameter(leftovers.intakes)),
    )
