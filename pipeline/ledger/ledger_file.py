"""The ledger's file: creating it, upgrading it, and replacing one that is damaged or lost.

A replacement starts with what can still be read of the old file, and with a row in `rebuilds`. The outbox and
the stores then give it its jobs again: see `operations/ledger_recovery.py`.
"""

import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from afterturn.contracts.errors import LockTimeout, StoreDamaged
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.corruption import is_corruption
from afterturn.pipeline.home.database import connect
from afterturn.pipeline.home.disk import read_file, replace_file, sync, writing_to
from afterturn.pipeline.home.ids import random_id
from afterturn.pipeline.home.paths import make_folder
from afterturn.pipeline.home.unwritable import read_without_writing, writable_copy

_SCHEMA = Path(__file__).with_name("ledger.sql")
_UPGRADES = (
    "ALTER TABLE jobs ADD COLUMN traceparent TEXT;",
    "ALTER TABLE jobs ADD COLUMN discarded_by TEXT; ALTER TABLE jobs ADD COLUMN discarded_at REAL;",
    "CREATE INDEX discarded_jobs ON jobs (store) WHERE reason = 'discarded';",
    "CREATE TABLE rebuilds (at REAL NOT NULL, kept TEXT, lost TEXT NOT NULL, requeued INTEGER);",
    "CREATE INDEX jobs_by_session ON jobs (session) WHERE session IS NOT NULL;"
    "CREATE INDEX shadow_jobs ON jobs (store) WHERE store LIKE '%@shadow';",
    "ALTER TABLE jobs ADD COLUMN node TEXT; UPDATE jobs SET node = (SELECT id FROM node) WHERE batch IS NOT NULL;",
)
"""What brings each earlier schema, from version 1 on, to the next."""
VERSION = 1 + len(_UPGRADES)  # Of the schema in ledger.sql, kept in SQLite's `user_version`.

_SALVAGED_TABLES = ("pauses", "spend")
"""What neither the outbox nor the stores know."""
_SUFFIXES = ("-wal", "-shm", "")  # Of a database's files. The log moves first, or a new file might get it.


class LedgerFile:
    def __init__(self, home: Path, lock_seconds: float) -> None:
        self.path = home / "ledger.sqlite"
        self._home = home
        self._lock_seconds = lock_seconds
        self._id_file = home / "home-id"
        """A copy of the node's id. It shows that there was a ledger, and keeps running workers' queues valid."""

    def inode(self) -> int | None:
        try:
            return self.path.stat().st_ino
        except FileNotFoundError:
            return None

    def open(self) -> sqlite3.Connection:
        if db := self._open_current():
            return db
        with self._lock():
            if not (db := self._open_current()):
                self._set_up()
                db = connect(self.path, self._lock_seconds)
            return db

    def open_without_writing(self) -> sqlite3.Connection:
        """For a disk that is full or read-only. What `open` would change in the file happens in memory."""
        try:
            db = read_without_writing(self.path)
            found = self._version(db)
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            db, found = sqlite3.connect(":memory:"), 0
        if found < VERSION:
            with closing(db):
                db = writable_copy(db)
            self._bring_up_to_date(db, found, rebuilt=not found and self._existed(), kept=None)
        return db

    def replace_damaged(self, inode: int | None) -> None:
        """Replace the file in which damage was found, unless another process has done so."""
        with self._lock():
            if self.inode() == inode:
                self._create(self._set_aside())

    def delete_damaged_copies(self) -> None:
        """For an erasure, since rows cannot be removed from a damaged database."""
        if copies := list(self._home.glob(f"{self.path.name}.damaged-*")):
            for copy in copies:
                copy.unlink(missing_ok=True)
            sync(self._home)

    def own_id(self) -> str:
        """The node's id for a home in a cluster, which has no ledger file to hold it."""
        if not (node := (read_file(self._id_file) or b"").strip()):
            with writing_to(self._home), self._lock():
                if not (node := (read_file(self._id_file) or b"").strip()):
                    replace_file(self._id_file, node := random_id(12).encode())
        return node.decode()

    def keep_id(self, node: str) -> None:
        if read_file(self._id_file) != node.encode():
            with suppress(OSError):  # Reading the id must work on a full disk too.
                replace_file(self._id_file, node.encode())

    def _open_current(self) -> sqlite3.Connection | None:
        """None if the file is missing, damaged or of an earlier version."""
        if not self.path.exists() or not self.path.stat().st_size:
            return None
        db = connect(self.path, self._lock_seconds)
        try:
            if self._version(db) == VERSION:
                db.execute("PRAGMA synchronous = FULL")
                return db
        except BaseException as error:
            if not is_corruption(error):
                db.close()
                raise
        db.close()
        return None

    def _version(self, db: sqlite3.Connection) -> int:
        db.execute("SELECT 1 FROM sqlite_schema").fetchall()  # Fails if the schema is damaged.
        found: int = db.execute("PRAGMA user_version").fetchone()[0]
        if found > VERSION:
            raise StoreDamaged(f"{self.path} was written by a newer afterturn; upgrade this one")
        return found

    def _set_up(self) -> None:
        try:
            if self.path.exists() and self.path.stat().st_size:
                with closing(connect(self.path, self._lock_seconds)) as db:
                    if found := self._version(db):
                        self._bring_up_to_date(db, found, rebuilt=False, kept=None)
                        self.keep_id(db.execute("SELECT id FROM node").fetchone()[0])
                        return
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            self._create(self._set_aside())
        else:
            # Processes may still have the log of a deleted ledger open.
            for suffix in _SUFFIXES:
                Path(f"{self.path}{suffix}").unlink(missing_ok=True)
            self._create(None)

    def _create(self, kept: Path | None) -> None:
        """The file gets its name once it is complete, so that no process opens half of one."""
        draft = self._home / ".draft-ledger"
        for suffix in _SUFFIXES:
            Path(f"{draft}{suffix}").unlink(missing_ok=True)
        with closing(connect(draft, self._lock_seconds)) as db:
            self._bring_up_to_date(db, 0, rebuilt=bool(kept) or self._existed(), kept=kept)
            db.execute("PRAGMA journal_mode = WAL")
            node = db.execute("SELECT id FROM node").fetchone()[0]
        os.replace(draft, self.path)
        sync(self._home)
        self.keep_id(node)

    def _bring_up_to_date(
        self, db: sqlite3.Connection, found: int, *, rebuilt: bool, kept: Path | None
    ) -> None:
        schema = "".join(_UPGRADES[found - 1 :]) if found else _SCHEMA.read_text()
        db.executescript(f"BEGIN IMMEDIATE; {schema} PRAGMA user_version = {VERSION};")
        if rebuilt:
            if (node := read_file(self._id_file) or b"").isalnum():
                db.execute("UPDATE node SET id = ?", (node.decode(),))
            lost = [table for table in _SALVAGED_TABLES if not (kept and _salvage(kept, db, table))]
            db.execute(
                "INSERT INTO rebuilds VALUES (?, ?, ?, NULL)",
                (time.time(), kept and kept.name, " ".join(lost)),
            )
        db.execute("COMMIT")

    def _existed(self) -> bool:
        # A home from before `home-id` has the lock under which its ledger was created.
        return self._id_file.exists() or (self._home / "run" / "ledger.lock").exists()

    def _set_aside(self) -> Path | None:
        if not self.path.exists():
            return None
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        kept = Path(f"{self.path}.damaged-{stamp}-{os.urandom(2).hex()}")
        for suffix in _SUFFIXES:
            with suppress(FileNotFoundError):
                os.replace(f"{self.path}{suffix}", f"{kept}{suffix}")
        return kept

    def _lock(self) -> locks.FileLock:
        run = Path(make_folder(self._home, "run"))
        if lock := locks.acquire(run / "ledger-setup.lock", self._lock_seconds):
            return lock
        raise LockTimeout(f"another process is still creating {self.path}")


def _salvage(damaged: Path, db: sqlite3.Connection, table: str) -> bool:
    """Copy a table from the damaged file. False if it cannot be read to its end."""
    try:
        with closing(sqlite3.connect(f"{damaged.as_uri()}?mode=ro", uri=True)) as old:
            old.execute("PRAGMA writable_schema = ON")  # Otherwise SQLite refuses a file that was cut short.
            for row in old.execute(f"SELECT * FROM {table}"):
                db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
    except sqlite3.DatabaseError:
        return False
    return True
