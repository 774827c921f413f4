"""Giving back the disk space of a store's write-ahead logs once nothing is being written to it.

SQLite deletes a log when its last connection closes, but workers keep theirs open until they are killed.
A log is often several times the size of its database.
"""

import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from afterturn.pipeline.store.layout import Layout

_QUIET_SECONDS = 5


def trim_quiet_logs(layout: Layout) -> None:
    """Empty the logs that have not been written lately. It never waits for a reader or a writer."""
    for database in (layout.index, layout.vectors):
        with suppress(OSError):
            status = os.stat(f"{database}-wal")
            if status.st_size and time.time() - status.st_mtime >= _QUIET_SECONDS:
                checkpoint(database)


def remove_logs(home: Path) -> None:
    """After the workers have ended: delete the logs of all stores that no other process has open."""
    for log in home.glob("stores/*/.afterturn/*.sqlite-wal"):
        checkpoint(log.with_suffix(".sqlite"))


def checkpoint(database: Path) -> None:
    """Move a log into its database. One that is busy, damaged or gone is left to those who use it."""
    # With `mode=rw`, a database that was deleted meanwhile is not created again.
    address = f"{database.absolute().as_uri()}?mode=rw"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, timeout=0, uri=True)) as db:
        db.execute("PRAGMA fullfsync = ON")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
