"""Copies of a store's index and vectors in the database, so that an empty node need not replay the history.

An erasure deletes a store's snapshots in its own transaction, and one that was taken before it is refused.
"""

import itertools
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, NamedTuple

from afterturn.contracts.errors import Conflict
from afterturn.pipeline.home import locks
from afterturn.pipeline.store import index, journal
from afterturn.pipeline.store.cluster import folder
from afterturn.pipeline.store.cluster.rows import State, StoreRows
from afterturn.pipeline.store.layout import Layout

FEWEST_COMMITS = 100
"""Replaying fewer takes no longer than installing a snapshot."""
_SHARE_OF_HISTORY = 0.05
"""A snapshot costs as much as its store is large, so a larger store gets one less often."""
_MOST_COMMITS = 5000
_PART_BYTES = 4 << 20


class Kind(NamedTuple):
    name: str
    """With the version of the file's format, so that nodes of two releases do not take each other's."""
    path: Callable[[Layout], Path]
    offset_sql: str
    """Gives how much of the journal the file has taken in, and no row if the file is not fit to be copied."""
    adapt: Callable[[sqlite3.Connection, Layout], None]
    """Fits an installed copy to its new folder."""


def _stamp_files(db: sqlite3.Connection, layout: Layout) -> None:
    """Otherwise every file would look edited. Those that later commits changed are read with those commits."""
    db.create_function("stamp_of", 1, layout.stamp)
    db.execute("UPDATE files SET stamp = stamp_of(path)")
    db.execute("DELETE FROM folders")


def _start_epoch(db: sqlite3.Connection, _: Layout) -> None:
    """A process may still hold the vectors of an earlier cache in memory, under other numbers."""
    db.execute("UPDATE header SET epoch = ?", (os.urandom(8).hex(),))


KINDS = (
    Kind(
        f"index {index.VERSION}",
        lambda layout: layout.index,
        "SELECT offset FROM position WHERE NOT EXISTS (SELECT 1 FROM uncommitted)",
        _stamp_files,
    ),
    Kind("vectors 1", lambda layout: layout.vectors, "SELECT offset FROM header", _start_epoch),
)


def is_due(head: int, last_snapshot: int) -> bool:
    return head - last_snapshot >= max(FEWEST_COMMITS, min(last_snapshot * _SHARE_OF_HISTORY, _MOST_COMMITS))


def upload_if_due(rows: StoreRows, layout: Layout, kind: Kind) -> bool:
    """Whether it uploaded one. Raises `Conflict` if the store's history was rewritten meanwhile."""
    if not (position := folder.read_position(layout)) or not kind.path(layout).exists():
        return False
    state, last = position[0], _last_head(rows, kind)
    # With `mode=rw`, a database that was dropped meanwhile is not created again.
    with closing(sqlite3.connect(f"{kind.path(layout).absolute().as_uri()}?mode=rw", uri=True)) as db:
        if not is_due(_head_of(db, layout, kind), last) or not (copied := _copy(db, layout, kind)):
            return False
    with copied[0] as file:
        return _upload(rows, layout, kind, state, file, copied[1])


def install(rows: StoreRows, layout: Layout) -> None:
    """Into a folder that has just been filled, within the transaction that filled it."""
    for kind in KINDS:
        if not _last_head(rows, kind):
            continue
        path = kind.path(layout)
        try:
            folder.write_at(path, 0, _parts(rows, kind))
            with closing(sqlite3.connect(path)) as db:
                db.execute("PRAGMA synchronous = OFF")
                with db:
                    kind.adapt(db, layout)
                db.execute("PRAGMA journal_mode = WAL")
        except (zlib.error, sqlite3.DatabaseError):
            path.unlink(missing_ok=True)  # A damaged snapshot only costs the time to do without it.


def discard(rows: StoreRows) -> None:
    rows.database.query("DELETE FROM snapshots WHERE store = %s", (rows.name,))


def _parts(rows: StoreRows, kind: Kind) -> Iterator[bytes]:
    sql = "SELECT data FROM snapshots WHERE store = %s AND kind = %s AND part = %s"
    for part in itertools.count():
        if not (found := rows.database.query(sql, (rows.name, kind.name, part))):
            return
        yield zlib.decompress(found[0][0])


def _last_head(rows: StoreRows, kind: Kind) -> int:
    sql = "SELECT coalesce(max(head), 0) FROM snapshots WHERE store = %s AND kind = %s"
    return int(rows.database.query(sql, (rows.name, kind.name))[0][0])


def _head_of(db: sqlite3.Connection, layout: Layout, kind: Kind) -> int:
    """The last commit that the file has taken in, or 0."""
    (offset,) = db.execute(kind.offset_sql).fetchone() or (0,)
    if offset <= 0:
        return 0
    last, _ = journal.head(layout)
    for following, _ in journal.entries(layout, offset):
        return following.number - 1
    return last.number if last else 0


def _copy(db: sqlite3.Connection, layout: Layout, kind: Kind) -> tuple[IO[bytes], int] | None:
    """A copy that has no name, and its last commit. None while an erasure has yet to clean the original."""
    if not (lock := locks.acquire(layout.private / "erasure.lock", shared=True)):
        return None
    with lock:
        if layout.interrupted():
            return None
        path = layout.staging / "snapshot.sqlite"
        path.unlink(missing_ok=True)
        try:
            # Unlike a copy of the file, this leaves out free pages, and whatever they once held.
            db.execute("VACUUM INTO ?", (str(path),))
            with closing(sqlite3.connect(path)) as copy:
                head = _head_of(copy, layout, kind)
            return (path.open("rb"), head) if head else None
        finally:
            with suppress(FileNotFoundError):
                path.unlink()


def _upload(rows: StoreRows, layout: Layout, kind: Kind, state: State, file: IO[bytes], head: int) -> bool:
    """`state` is the cache's from before the copy was made."""
    database, key = rows.database, (rows.name, kind.name, head)
    newest, _ = journal.head(layout)
    with database.locked(f"snapshot {rows.name}", 0) as acquired:
        if not acquired or not is_due(head, _last_head(rows, kind)):
            return False
        with database.transaction(durable=False):
            for part, data in enumerate(iter(lambda: file.read(_PART_BYTES), b"")):
                packed = zlib.compress(data, 1)
                database.query("INSERT INTO snapshots VALUES (%s, %s, %s, %s, %b)", (*key, part, packed))
            # Only now, so that the upload holds up no commit. The row lock waits for an erasure under way.
            sql = "SELECT 1 FROM stores WHERE name = %s AND generation = %s FOR SHARE"
            # A database that was restored from a dump has the same generation, and lacks the last commits.
            if not (database.query(sql, (rows.name, state.generation)) and newest and rows.holds(newest)):
                raise Conflict(f"store {rows.name} was rewritten while its snapshot was taken")
            database.query("DELETE FROM snapshots WHERE store = %s AND kind = %s AND head != %s", key)
    return True
