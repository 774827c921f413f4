"""Removing the traces of an erasure from the ledger: session names, and the jobs of the shadow store."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from pydantic import Field

from afterturn.contracts.base import Contract
from afterturn.pipeline.home.corruption import is_corruption
from afterturn.pipeline.home.database import connect, transaction
from afterturn.pipeline.ledger.ledger_file import LedgerFile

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
            _clear_rows(file.path, store, leftovers)
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            file.replace_damaged(inode)
    file.delete_damaged_copies()


def _clear_rows(path: Path, store: str, leftovers: ErasedJobs) -> None:
    sessions = (store, json.dumps(leftovers.sessions))
    with closing(connect(path, _LOCK_SECONDS)) as db:
        if not db.execute("PRAGMA user_version").fetchone()[0]:
            return
        db.execute("PRAGMA secure_delete = ON")
        with transaction(db, path):
            # The LIKE lets the database use the index of shadow stores' jobs.
            db.execute("DELETE FROM jobs WHERE store = ? AND store LIKE '%@shadow'", (f"{store}@shadow",))
            db.execute(
                "UPDATE jobs SET state = 'skipped', reason = 'erased', open = 0, batch = NULL, "
                "finished = CAST(strftime('%s') AS REAL) "
                f"WHERE store = ?1 AND session {_IN_LIST} AND (open = 1 OR state = 'dead')",
                sessions,
            )
            db.execute(f"UPDATE jobs SET session = NULL WHERE store = ?1 AND session {_IN_LIST}", sessions)
            # Dead intake jobs run once more, so that what remains of their events moves on.
            db.execute(
                "UPDATE jobs SET state = 'waiting', open = 1, attempts = 0, due = 0, finished = NULL, "
                f"reason = NULL WHERE store = ?1 AND id {_IN_LIST} AND state = 'dead'",
                (store, json.dumps(leftovers.intakes)),
            )
        # The write-ahead log still holds the old rows. Emptying it keeps writers out while it waits for
        # readers, so it is tried in short turns.
        db.execute("PRAGMA busy_timeout = 20")
        for _ in range(_CHECKPOINT_ATTEMPTS):
            if not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()["busy"]:
                break
            time.sleep(0.02)
