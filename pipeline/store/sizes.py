"""A cache of how much each store holds, so that thousands can be listed and sorted without opening them.

A commit only leaves a mark (see `Stores.marks`). Whoever reads the cache counts the marked stores again. What
leaves no mark, such as a restored backup, is found by comparing the stamps of the stores' files: for the rows
that are read, and for all stores once a minute or when one has come or gone.
"""

import math
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from afterturn.contracts.errors import AfterturnError, DatabaseUnavailable, NotFound
from afterturn.contracts.stores import StoreFigures
from afterturn.pipeline.home.database import connect, transaction
from afterturn.pipeline.home.disk import modified_at, writing_to
from afterturn.pipeline.home.paths import make_folder
from afterturn.pipeline.home.unwritable import is_writable, read_without_writing, writable_copy
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.queries.browsing import message_count, next_expiry
from afterturn.pipeline.store.stores import Stores
from afterturn.pipeline.store.users import describe_store

_FULL_CHECK_SECONDS = 60
_STORES_PER_STEP = 20
_LOCK_SECONDS = 5
_SCHEMA = """
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS sizes (
    store TEXT PRIMARY KEY, memories INTEGER, messages INTEGER, stamp TEXT, valid_until REAL, figures TEXT
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS largest_first ON sizes (-memories, -messages, store);
CREATE TABLE IF NOT EXISTS full_check (at REAL, folder_modified REAL);
"""
_RELATIVE = Layout(Path())
_STAMPED_FILES = tuple(map(str, (_RELATIVE.journal, _RELATIVE.settings, _RELATIVE.format)))


class StoreSizes:
    """Use it as a context manager, and call `update` before reading."""

    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._path = stores.marks.parent / "store-sizes.sqlite"
        home = stores.folder.parent
        self._is_saved = not home.exists() or is_writable(home)
        with writing_to(stores.marks):
            if self._is_saved:
                make_folder(make_folder(home, "run"), stores.marks.name)
                self._path.touch(0o600)
                self._db = connect(self._path, _LOCK_SECONDS)
            else:
                with closing(read_without_writing(self._path)) as saved:
                    self._db = writable_copy(saved)
            self._db.executescript(_SCHEMA)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._db.close()

    def update(self, seconds: float = math.inf) -> None:
        """Stores that were never counted get about `seconds`. The rest of them are listed, and stay `uncounted`."""
        deadline = time.monotonic() + seconds
        marked = os.listdir(self._stores.marks) if self._is_saved else []
        for name in marked:  # Before counting, so that a commit in between leaves a new mark.
            with suppress(FileNotFoundError):
                os.unlink(self._stores.marks / name)
        now, modified = time.time(), modified_at(self._stores.folder)
        checked, modified_then = self._db.execute("SELECT * FROM full_check").fetchone() or (0, None)
        if self._is_saved and modified == modified_then and 0 <= now - checked < _FULL_CHECK_SECONDS:
            self._recount_outdated(marked)
            return
        names, listed = set(self._stores.names()), set(self.names())
        with transaction(self._db, self._path):
            self._db.executemany("DELETE FROM sizes WHERE store = ?", [(name,) for name in listed - names])
            self._db.executemany(
                "INSERT OR IGNORE INTO sizes (store, memories, messages) VALUES (?, 0, 0)",
                [(name,) for name in names - listed],
            )
        uncounted = self.uncounted()
        self._recount_outdated(names.difference(uncounted))
        # In steps, so that a long first count is kept if it is cut short, and is of use to other readers.
        for start in range(0, len(uncounted), _STORES_PER_STEP):
            if start and time.monotonic() >= deadline:
                return
            self._recount_outdated(uncounted[start : start + _STORES_PER_STEP])
        with transaction(self._db, self._path):
            self._db.execute("DELETE FROM full_check")
            self._db.execute("INSERT INTO full_check VALUES (?, ?)", (now, modified))

    def keep_current(self) -> None:
        """For the sweeper, so that whoever lists the stores finds few left to count."""
        self.update()

    def uncounted(self) -> list[str]:
        sql = "SELECT store FROM sizes WHERE figures IS NULL"
        return [name for (name,) in self._db.execute(sql)]

    def names(self, containing: str = "") -> list[str]:
        """In alphabetical order."""
        # One row for all of them, which is several times quicker to fetch than a row each.
        sql = "SELECT group_concat(store, ' ') FROM sizes WHERE instr(store, ?)"
        return sorted((self._db.execute(sql, (containing,)).fetchone()[0] or "").split())

    def largest_first(self) -> Iterator[tuple[str, int, int]]:
        """Each store's name, memories and messages."""
        sql = "SELECT store, memories, messages FROM sizes ORDER BY -memories, -messages, store"
        yield from self._db.execute(sql)

    def figures(self, names: Sequence[str]) -> dict[str, StoreFigures]:
        """What those of these stores that exist hold now."""
        self._recount_outdated(names)
        sql = "SELECT figures FROM sizes WHERE store = ? AND figures NOT NULL"
        rows = {name: self._db.execute(sql, (name,)).fetchone() for name in names}
        return {name: StoreFigures.model_validate_json(row[0]) for name, row in rows.items() if row}

    def _recount_outdated(self, names: Iterable[str]) -> None:
        sql = "SELECT 1 FROM sizes WHERE store = ? AND stamp = ? AND valid_until > ?"
        rows, gone = [], []
        for name in names:
            stamp = self._stamp(name)  # Before counting, so that a commit in between outdates the row.
            if self._db.execute(sql, (name, stamp, time.time())).fetchall():
                continue
            try:
                figures, valid_until = count_store(self._stores, name)
            except NotFound:
                gone.append((name,))
            else:
                rows.append(
                    (name, figures.memories, figures.messages, stamp, valid_until, figures.model_dump_json())
                )
        if rows or gone:
            with transaction(self._db, self._path):
                self._db.executemany("DELETE FROM sizes WHERE store = ?", gone)
                self._db.executemany("REPLACE INTO sizes VALUES (?, ?, ?, ?, ?, ?)", rows)

    def _stamp(self, name: str) -> str:
        return " ".join(str(modified_at(f"{self._stores.folder}/{name}/{file}")) for file in _STAMPED_FILES)


def count_store(stores: Stores, name: str) -> tuple[StoreFigures, float]:
    """A store's figures, and the time until which they hold if nothing is committed."""
    try:
        store = stores.open_as_is(name)
        store.refresh_without_waiting()
        is_committing = not store.index.is_current()
        valid_until = 0 if is_committing else next_expiry(store.catalog) or math.inf
        return StoreFigures(
            **dict(describe_store(store)),
            messages=message_count(store.catalog),
            changed_at=datetime.fromtimestamp(modified_at(store.layout.journal), UTC),
        ), valid_until
    except (NotFound, DatabaseUnavailable):
        raise
    except AfterturnError as error:
        return empty_figures(name).but(error=str(error)), 0


def empty_figures(name: str) -> StoreFigures:
    return StoreFigures(store=name, sharing="private", memories=0, sessions=0, users=0)
