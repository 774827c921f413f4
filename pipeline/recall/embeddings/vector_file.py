"""A store's vectors on disk, all from one embedder. The file is derived: deleting it loses nothing."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from afterturn.pipeline.home.database import connect, transaction
from afterturn.pipeline.home.disk import writing_to
from afterturn.pipeline.home.scrubbing import scrub
from afterturn.pipeline.recall.embeddings.texts import text_key
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.queries.embedding_texts import TextCursor
from afterturn.pipeline.store.store import Store

_LOCK_SECONDS = 30
_SCHEMA = """
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS header (embedder TEXT, probe BLOB, epoch TEXT, offset INTEGER);
CREATE TABLE IF NOT EXISTS vectors (number INTEGER PRIMARY KEY, key INTEGER NOT NULL UNIQUE, vector BLOB NOT NULL);
COMMIT;
"""


class Header(NamedTuple):
    embedder: str
    probe: bytes
    """The vector of a fixed text, which tells of another model under the same name."""
    epoch: str
    """While it stays the same, vectors are only added."""
    offset: int
    """Every text in this much of the journal has its vector."""


class VectorFile:
    def __init__(self, layout: Layout) -> None:
        self._path = layout.vectors
        with writing_to(self._path):
            self._db = connect(self._path, _LOCK_SECONDS)

    def close(self) -> None:
        self._db.close()

    def header(self) -> Header | None:
        """None if the file is new or damaged."""
        try:
            row = self._db.execute("SELECT * FROM header").fetchone()
        except sqlite3.DatabaseError:
            return None
        return Header(*row) if row else None

    def after(self, number: int) -> sqlite3.Cursor:
        return self._db.execute("SELECT number, key, vector FROM vectors WHERE number > ?", (number,))

    def held(self, keys: Iterable[int]) -> list[int]:
        sql = "SELECT key FROM vectors WHERE key IN (SELECT value FROM json_each(?))"
        return [key for (key,) in self._db.execute(sql, (json.dumps(list(keys)),))]

    def with_keys(self, keys: Iterable[int]) -> dict[int, bytes]:
        sql = "SELECT key, vector FROM vectors WHERE key IN (SELECT value FROM json_each(?))"
        return dict(self._db.execute(sql, (json.dumps(list(keys)),)).fetchall())

    def highest_number(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(number), 0) FROM vectors").fetchone()[0])

    def at_or_after(self, numbers: Iterable[int]) -> list[bytes]:
        """The first vector from each of these numbers on. Pruning leaves gaps."""
        sql = "SELECT (SELECT vector FROM vectors WHERE number >= value ORDER BY number LIMIT 1) FROM json_each(?)"
        return [vector for (vector,) in self._db.execute(sql, (json.dumps(list(numbers)),)) if vector]

    def start(self, embedder: str, probe: bytes) -> None:
        """Delete every vector, and record the embedder that the new ones come from."""
        if self.header() is None:
            self.close()
            discard(self._path)
            with writing_to(self._path):
                self._db = connect(self._path, _LOCK_SECONDS)
                self._db.executescript(_SCHEMA)
        with self._writing() as db:
            db.execute("DELETE FROM vectors")
            db.execute("DELETE FROM header")
            db.execute("INSERT INTO header VALUES (?, ?, ?, -1)", (embedder, probe, os.urandom(8).hex()))

    def add(self, vectors: dict[int, bytes], epoch: str, offset: int | None) -> None:
        """Store vectors, unless an erasure has pruned the file since: they may be of the erased texts."""
        with self._writing() as db:
            if db.execute("SELECT epoch FROM header").fetchone()[0] == epoch:
                db.executemany("INSERT OR IGNORE INTO vectors VALUES (NULL, ?, ?)", vectors.items())
                db.execute("UPDATE header SET offset = coalesce(?, offset)", (offset,))

    def keep_only(self, keys: list[int]) -> int:
        return self._delete("NOT IN", keys)

    def remove(self, keys: list[int]) -> int:
        return self._delete("IN", keys)

    def _delete(self, operator: str, keys: list[int]) -> int:
        with self._writing() as db:
            sql = f"DELETE FROM vectors WHERE key {operator} (SELECT value FROM json_each(?))"
            removed = db.execute(sql, (json.dumps(keys),)).rowcount
            db.execute("UPDATE header SET epoch = ?, offset = -1", (os.urandom(8).hex(),))
        return removed

    def shrink(self) -> None:
        """Give the space of deleted vectors back to the file system."""
        with writing_to(self._path):
            self._db.execute("VACUUM")
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        self._db.execute("PRAGMA synchronous = NORMAL")
        self._db.execute("PRAGMA secure_delete = ON")
        with transaction(self._db, self._path):
            yield self._db


def discard(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def read_header(layout: Layout) -> Header | None:
    if not layout.vectors.exists():
        return None
    with closing(VectorFile(layout)) as file:
        return file.header()


def erase_vectors(layout: Layout, texts: Iterable[str]) -> None:
    """Remove these texts' vectors, leaving no copy. If someone else used the same words, theirs is made again."""
    if read_header(layout) is None:
        discard(layout.vectors)
        return
    with closing(VectorFile(layout)) as file:
        file.remove([text_key(text) for text in texts])
    _remove_copies(layout)


def prune(store: Store) -> int:
    """Remove the vectors whose text the index no longer holds, leaving no copy. Returns how many."""
    if read_header(store.layout) is None:
        discard(store.layout.vectors)
        return 0
    store.refresh()
    with closing(VectorFile(store.layout)) as file:
        removed = file.keep_only([text_key(text) for _, _, text in TextCursor(store.index.db).fresh()])
    # Also if none was removed: an earlier call may have been cut off before this step.
    _remove_copies(store.layout)
    return removed


def _remove_copies(layout: Layout) -> None:
    """Deleted vectors outlive their rows. If a paused process keeps them in the file, the whole file goes."""
    if not scrub(layout.vectors):
        discard(layout.vectors)
