"""One machine's ledger, in a SQLite file that is replaced if it is damaged. It has one writer at a time."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from afterturn.contracts.errors import DiskUnavailable, Unavailable
from afterturn.pipeline.home.corruption import is_corruption
from afterturn.pipeline.home.database import transaction
from afterturn.pipeline.home.disk import sync, writing_to
from afterturn.pipeline.ledger.ledger_file import LedgerFile

_STEPS_PER_BEAT = 100_000  # Of SQLite's virtual machine.


class LedgerReplaced(Unavailable):
    """The ledger was found damaged, and a new one has taken its place."""


class FileBackend:
    is_shared = False
    new_job_number = "coalesce((SELECT max(number) + 1 FROM jobs), 1)"

    def __init__(self, file: LedgerFile) -> None:
        self._file = file
        self.path = file.path
        self._open()

    def _open(self) -> None:
        self._refusal: str | None = None
        try:
            with writing_to(self.path.parent):
                self.db = self._file.open()
        except DiskUnavailable as error:
            self._refusal = str(error)
            with writing_to(self.path.parent):
                self.db = self._file.open_without_writing()
        self._inode = self._file.inode()

    def close(self) -> None:
        self.db.close()

    @property
    def is_read_only(self) -> bool:
        return self._refusal is not None

    def _is_outdated(self) -> bool:
        return self.is_read_only or self._file.inode() != self._inode

    def reopen_if_outdated(self) -> bool:
        if not self._is_outdated():
            return False
        outdated = self.db
        self._open()
        outdated.close()
        return True

    @contextmanager
    def replacing_if_damaged(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            self._replace()
            raise LedgerReplaced(f"{self.path} was damaged and is being rebuilt; try again") from None

    def check(self, beat: Callable[[], None]) -> None:
        self.db.set_progress_handler(beat, _STEPS_PER_BEAT)
        try:
            with suppress(LedgerReplaced), self.replacing_if_damaged():
                if self.db.execute("PRAGMA quick_check(1)").fetchall()[0][0] != "ok":
                    self._replace()
        finally:
            self.db.set_progress_handler(None, 0)

    def _replace(self) -> None:
        with writing_to(self.path.parent):
            self._file.replace_damaged(self._inode)

    @contextmanager
    def writing(self, locks: Iterable[str], *, durable: bool) -> Iterator[None]:
        if self._refusal:
            raise DiskUnavailable(self._refusal)
        with self.replacing_if_damaged():
            self.db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            with transaction(self.db, self.path):
                yield

    def node(self) -> str:
        try:
            with self.replacing_if_damaged():
                node = str(self.db.execute("SELECT id FROM node").fetchone()[0])
        except LedgerReplaced:
            self.reopen_if_outdated()
            return self.node()
        self._file.keep_id(node)
        return node

    def lock(self, locks: Iterable[str]) -> None:
        """The one writer holds them all."""

    def excluding_other_nodes(self, lock: str) -> AbstractContextManager[None]:
        return nullcontext()

    def flush(self) -> bool:
        if self._is_outdated():  # The ledger that has replaced this one lacks its writes.
            return False
        with writing_to(self.path):
            sync(f"{self.path}-wal")
        return True
