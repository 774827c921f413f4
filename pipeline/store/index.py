"""The SQLite index of a store. It is derived from the journal and the files, so it can always be rebuilt.

Anyone may bring it up to date, without the store's lock: SQLite keeps two from doing so at once.
"""

import copy
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from afterturn.contracts.errors import DiskUnavailable, LockTimeout, StoreDamaged
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.corruption import is_corruption
from afterturn.pipeline.home.database import connect, transaction
from afterturn.pipeline.home.disk import sync, writing_to
from afterturn.pipeline.home.unwritable import read_without_writing, writable_copy
from afterturn.pipeline.store import journal, journal_checks
from afterturn.pipeline.store.layout import Layout, is_memory_path

VERSION = 20
SMALL_PAGE_BYTES = 512
"""Each table and index takes at least a page, so small pages keep a small store small."""
LARGE_PAGE_BYTES = 8192
"""For an index of `LARGE_INDEX_BYTES` or more. An erasure looks at every page, but each commit writes whole ones."""
LARGE_INDEX_BYTES = 2 * 1024 * 1024


class Index:
    schema = "main"
    """The SQLite schema that holds the tables to read. The index of an earlier time has another: see past.py."""
    memory_word_tables: tuple[str, ...] = ("memory_words",)

    def __init__(self, layout: Layout, timeout: float) -> None:
        self.layout = layout
        self.timeout = timeout
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self._close_after_use = False
        self._stands_in_for: list[str | None] | None = None
        """While a stand-in is open: the stamps that the journal and the index's file had."""

    @property
    def db(self) -> sqlite3.Connection:
        if self._connection is None:
            with writing_to(self.layout.private):
                self._connection = self._open()
        return self._connection

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None
        self._stands_in_for = None

    def close_after_use(self) -> None:
        """Close once nothing refers to the index. Left alone, a connection waits for garbage collection."""
        self._close_after_use = True

    def __del__(self) -> None:
        if self._close_after_use:
            self.close()

    def free_cache(self) -> None:
        """Free SQLite's page cache. Another process's next write would invalidate it anyway."""
        if self._connection is not None:
            self._connection.execute("PRAGMA shrink_memory")

    def discard(self) -> None:
        """Delete the index. The next use builds it again."""
        self.close()
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self.layout.index}{suffix}").unlink(missing_ok=True)

    def rebuild(self) -> None:
        """Build a new index beside this one, which readers use until it is done. Hold the store's lock."""
        aside = copy.copy(self.layout)
        aside.index = aside.staging / self.layout.index.name
        aside.staging.mkdir(0o700, exist_ok=True)
        with closing(Index(aside, self.timeout)) as new:
            new.discard()
            new.catch_up()
        self._replace_with(aside.index)

    def has_outgrown_its_pages(self) -> bool:
        (size,) = self.db.execute("PRAGMA page_size").fetchone()
        if size >= LARGE_PAGE_BYTES or self._stands_in_for:
            return False
        return bool(size * self.db.execute("PRAGMA page_count").fetchone()[0] >= LARGE_INDEX_BYTES)

    def enlarge_pages(self) -> None:
        """Replace the file by a copy with large pages, as WAL mode allows no other way. Hold the store's lock."""
        self.layout.staging.mkdir(0o700, exist_ok=True)
        larger = self.layout.staging / "index-with-large-pages.sqlite"
        larger.unlink(missing_ok=True)
        try:
            self.db.execute(f"PRAGMA page_size = {LARGE_PAGE_BYTES}")
            self.db.execute("VACUUM INTO ?", (str(larger),))
            with closing(connect(larger, self.timeout)) as db:
                db.execute("PRAGMA journal_mode = WAL")
            sync(larger)
            self._replace_with(larger)
        finally:
            larger.unlink(missing_ok=True)

    def _replace_with(self, path: Path) -> None:
        with self._creation_lock():
            self.discard()
            os.replace(path, self.layout.index)

    @contextmanager
    def unless_locked(self) -> Iterator[None]:
        """Skip the rest of the block, and do not wait, if a write in it finds another under way."""
        db = self.db
        db.execute("PRAGMA busy_timeout = 0")
        try:
            with suppress(LockTimeout):
                yield
        finally:
            if db is self._connection:
                db.execute(f"PRAGMA busy_timeout = {int(1000 * self.timeout)}")

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        if self._stands_in_for and self.db.execute("PRAGMA database_list").fetchone()["file"]:
            with closing(self.db) as read_only:
                self._connection = writable_copy(read_only)
        with transaction(self.db, self.layout.index):
            yield self.db

    def use_stand_in(self) -> None:
        """For readers on a full or read-only disk: read the file as it is, and take in what it lacks in memory."""
        self.close()
        stamps = self._stamps()
        with writing_to(self.layout.private):
            self._connection = self._open_stand_in()
        self._stands_in_for = stamps
        self.catch_up()

    def close_stand_in(self) -> None:
        if self._stands_in_for:
            self.close()

    def _stamps(self) -> list[str | None]:
        files = (self.layout.journal, self.layout.index)
        return [self.layout.stamp(str(path.relative_to(self.layout.root))) for path in files]

    def close_if_replaced(self) -> None:
        """Close the connection if the file was replaced, since the old file would still show erased data."""
        if self._stands_in_for:
            if self._stands_in_for != self._stamps():
                self.close()
        elif self.is_replaced():
            self.close()

    def is_replaced(self) -> bool:
        return self._connection is not None and _inode(self.layout.index) != self._inode

    def is_current(self) -> bool:
        """Whether it has taken in the whole journal."""
        position = self.db.execute("SELECT offset FROM position").fetchone()
        return position is not None and position["offset"] == _size(self.layout.journal)

    def catch_up(self) -> None:
        """Take in the commits that it lacks. When there are none, this costs two stats and a query."""
        self.close_if_replaced()
        size = _size(self.layout.journal)
        position = self.db.execute("SELECT offset, number FROM position").fetchone()
        if position and position["offset"] == size:
            return
        if position and position["offset"] < size and self._is_unfinished(position["number"] + 1):
            return
        try:
            self._apply_new_commits()
        except StoreDamaged:
            if not position:
                raise
            # The index of a damaged journal is kept. It serves readers, and knows what the repair needs.
            journal_checks.check(self.layout)
            # The journal is not the one that was indexed: restored from a backup, say.
            if self._stands_in_for:
                self._connection = _empty_in_memory()
            else:
                self.discard()
            self._apply_new_commits()

    def reread(self, paths: Iterable[str]) -> None:
        """Take in memory files that changed outside a commit."""
        from afterturn.pipeline.store import rows  # Slow to import, and only needed for indexing.

        paths = list(paths)
        if origin := self.layout.origin:  # A cache is read-only, so nobody's edit counts.
            origin.restore(paths)
            self.catch_up()
        try:
            with self.writing() as db:
                rows.read_files(db, self.layout, paths, by_hand=origin is None)
        except DiskUnavailable:
            if self._stands_in_for:
                raise
            self.use_stand_in()
            self.reread(paths)

    def stale_paths(self) -> list[str]:
        """Memory files that were added, changed or deleted since they were last read."""
        stamps = self.layout.memory_files()
        gone_or_changed = [
            path
            for path, stamp in self.db.execute("SELECT path, stamp FROM files")
            if stamps.pop(path, 0) != stamp
        ]
        return gone_or_changed + sorted(stamps)

    def _is_unfinished(self, number: int) -> bool:
        """Whether that commit is in the journal but its files are not all in place yet."""
        return self.layout.pending.exists() and not self.layout.record(number).exists()

    def _apply_new_commits(self) -> None:
        """Index the journal entries after the last indexed one, in one transaction."""
        from afterturn.pipeline.store import commit_rows, rows

        with self.writing() as db:
            position = db.execute("SELECT offset, number, hash FROM position").fetchone()
            offset, number, chained = position or (0, 0, journal.ORIGIN)
            paths: dict[str, None] = {}
            for entry, end in journal.entries(self.layout, offset):
                if entry.previous != chained:
                    raise journal.damaged(self.layout, f"breaks its chain at commit {entry.number}")
                if self._is_unfinished(entry.number) and end == self.layout.journal.stat().st_size:
                    break
                record = journal.record(self.layout, entry.number)
                if position and record and record.burial:
                    raise StoreDamaged(f"{self.layout.index} is older than an erasure")
                commit_rows.add_commit(db, self.layout, entry, record)
                paths.update((change.path, None) for change in (record.changes if record else ()))
                offset, number, chained = end, entry.number, entry.hash
            if offset > self.layout.journal.stat().st_size:
                raise StoreDamaged(f"{self.layout.journal} has lost its end")
            if not position:
                paths.update(dict.fromkeys(sorted(self.layout.memory_files())))
            rows.read_files(db, self.layout, filter(is_memory_path, paths))
            db.execute(
                "REPLACE INTO position (rowid, offset, number, hash) VALUES (1, ?, ?, ?)",
                (offset, number, chained),
            )

    def _open(self) -> sqlite3.Connection:
        if connection := self._open_current():
            return connection
        with self._creation_lock():
            if connection := self._open_current():
                return connection
            self.discard()
            connection = connect(self.layout.index, self.timeout)
            schema = Path(__file__).with_suffix(".sql").read_text()
            connection.executescript(
                f"PRAGMA page_size = {SMALL_PAGE_BYTES};"
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
                f"BEGIN; {schema} PRAGMA user_version = {VERSION}; COMMIT"
            )
            self._inode = self.layout.index.stat().st_ino
            return connection

    def _creation_lock(self) -> locks.FileLock:
        if lock := locks.acquire(self.layout.private / "index.lock", self.timeout):
            return lock
        raise LockTimeout(f"another process is still creating {self.layout.index}")

    def _open_current(self) -> sqlite3.Connection | None:
        """None if the index is missing, of another version, no database at all, or replaced meanwhile."""
        if (inode := _inode(self.layout.index)) is None:
            return None
        connection = connect(self.layout.index, self.timeout)
        try:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version == VERSION and _inode(self.layout.index) == inode:
                self._inode = inode
                connection.execute("PRAGMA synchronous = NORMAL")
                # For every write, because an erasure cannot find what earlier deletions left behind.
                connection.execute("PRAGMA secure_delete = ON")
                return connection
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                connection.close()
                raise
        connection.close()
        return None

    def _open_stand_in(self) -> sqlite3.Connection:
        """An empty index in memory, if the file is missing, unreadable or of another version."""
        with suppress(sqlite3.DatabaseError):
            connection = read_without_writing(self.layout.index)
            if connection.execute("PRAGMA user_version").fetchone()[0] == VERSION:
                return connection
            connection.close()
        return _empty_in_memory()


def _empty_in_memory() -> sqlite3.Connection:
    connection = connect(Path(":memory:"), 0)
    connection.executescript(Path(__file__).with_suffix(".sql").read_text())
    return connection


def _size(path: Path) -> int:
    try:
        return os.stat(path).st_size
    except FileNotFoundError:
        return -1


def _inode(path: Path) -> int | None:
    try:
        return os.stat(path).st_ino
    except FileNotFoundError:
        return None
