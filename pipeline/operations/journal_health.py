"""Which stores have a damaged journal, cheaply enough for every `status` and every scrape of the metrics.

A cache in `run/` holds each journal's last result. A journal is read again when its file has changed, and once a
day in any case, since a failing disk changes no file's time. In a cluster these are the copies in this node's
cache; `afterturn verify` checks the database.
"""

import math
import os
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from afterturn.pipeline.home.corruption import is_corruption
from afterturn.pipeline.home.database import connect
from afterturn.pipeline.store import journal_checks
from afterturn.pipeline.store.journal import JournalDamaged
from afterturn.pipeline.store.journal_checks import Checked
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.stores import Stores

_VALID_SECONDS = 24 * 3600
_READING_SECONDS = 0.5  # For someone who waits. What is left is read by the next call, or by the sweeper.
_LOCK_SECONDS = 1
_JOURNAL = str(Layout(Path()).journal)
_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS checks (
    store TEXT PRIMARY KEY, stamp TEXT, at REAL, damage TEXT,
    offset INTEGER, checksum INTEGER, number INTEGER, hash TEXT
) WITHOUT ROWID;
"""


class _Result(NamedTuple):
    stamp: str
    """The file's time and size when it was read to its end. Empty if it was not."""
    at: float
    damage: str | None
    checked: Checked


def damaged_journals(
    stores: Stores, only: str | None = None, seconds: float = _READING_SECONDS
) -> dict[str, str]:
    """By store, a message that says what is wrong with its journal and how to repair it."""
    cache = stores.folder.parent / "run" / "journal-checks.sqlite"
    names = [only] if only else stores.cached_names()
    if not names:
        return {}
    results, now, deadline = _load(cache, only), time.time(), time.monotonic() + seconds
    stamps = {name: _stamp(f"{stores.folder}/{name}/{_JOURNAL}") for name in names}
    outdated = [
        name
        for name in names
        if not (known := results.get(name)) or known.stamp != stamps[name] or now - known.at > _VALID_SECONDS
    ]
    fresh: list[tuple[str, _Result]] = []
    # What changed last goes first, as the likeliest to have been damaged.
    for name in sorted(outdated, key=stamps.__getitem__, reverse=True):
        results[name] = _check(Layout(stores.folder / name), stamps[name], results.get(name), deadline)
        fresh.append((name, results[name]))
        if time.monotonic() > deadline:
            break
    _save(cache, fresh)
    return {name: damage for name in names if name in results and (damage := results[name].damage)}


def check_all_journals(stores: Stores) -> dict[str, str]:
    """The same, however long it takes."""
    return damaged_journals(stores, seconds=math.inf)


def _check(layout: Layout, stamp: str, known: _Result | None, deadline: float) -> _Result:
    # No store, or one that has yet to get its journal, such as a Git clone.
    if not (layout.format.exists() or layout.cached.exists()):
        return _Result(stamp, time.time(), None, Checked())
    try:
        checked, is_complete = journal_checks.check(layout, known.checked if known else None, deadline)
    except JournalDamaged as error:
        return _Result(stamp, time.time(), str(error), Checked())
    except OSError as error:
        damage = f"the journal of store {layout.root.name} cannot be read: {error.strerror}"
        return _Result("", time.time(), damage, Checked())
    return _Result(stamp if is_complete else "", time.time(), None, checked)


def _stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return "missing"
    return f"{status.st_ctime_ns}:{status.st_size}"


def _load(cache: Path, only: str | None) -> dict[str, _Result]:
    """Nothing if the cache is missing or cannot be read."""
    try:
        with closing(connect(cache, _LOCK_SECONDS)) as db:
            sql = "SELECT * FROM checks" + (" WHERE store = ?" if only else "")
            rows = db.execute(sql, [only] if only else [])
            return {row[0]: _Result(row[1], row[2], row[3], Checked(*row[4:])) for row in rows}
    except sqlite3.DatabaseError as error:
        if is_corruption(error):
            with suppress(OSError):
                cache.unlink()
        return {}


def _save(cache: Path, results: Sequence[tuple[str, _Result]]) -> None:
    if not results:
        return
    # On a full disk the results are right all the same, and are only worked out again.
    with suppress(sqlite3.DatabaseError), closing(connect(cache, _LOCK_SECONDS)) as db:
        db.executescript(f"{_SCHEMA} BEGIN IMMEDIATE;")
        db.executemany(
            "REPLACE INTO checks VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [(name, one.stamp, one.at, one.damage, *one.checked) for name, one in results],
        )
        db.execute("COMMIT")
