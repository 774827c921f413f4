"""Counters and histograms shared by a home's processes. They hold only numbers, and never fail a job.

A batch collects its metrics in memory and adds them to one small file when it ends, without an fsync. Totals
therefore survive restarts and pruning, and a power cut can at worst lose recent counts.

In a cluster the totals are in the database. The file then holds only what the node has yet to `publish`, which
spares each batch a transaction.
"""

import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from afterturn.pipeline.home import locks
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.settings import Settings

BUCKET_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 5, 15, 60, 300, 1800, 21600, float("inf"))
"""The upper bounds of every histogram's buckets."""

_FILE = "measures.json"
_LOCK_TIMEOUT_SECONDS = 0.05
"""How long to wait for the file's lock. Losing a few counts is better than delaying a job."""

# In the order of the names, so that two nodes cannot deadlock.
_ADD_TO_TOTALS = """
INSERT INTO metrics SELECT * FROM unnest(%s::text[], %s::bigint[]) ORDER BY 1
ON CONFLICT (name) DO UPDATE SET amount = CASE
    WHEN metrics.name LIKE '%%/longest' THEN greatest(metrics.amount, excluded.amount)
    ELSE metrics.amount + excluded.amount
END
"""

_collected: ContextVar[Counter[str] | None] = ContextVar("collected", default=None)


@dataclass(frozen=True)
class LockWaits:
    """How often, and for how many seconds, jobs waited for a store's write lock."""

    count: int
    seconds: float
    longest: float


@contextmanager
def measuring(settings: Settings) -> Iterator[None]:
    """Collect `count` and `observe` calls and add them to the totals. Outside this block they do nothing."""
    figures: Counter[str] = Counter()
    token = _collected.set(figures)
    try:
        yield
    finally:
        _collected.reset(token)
        if figures:
            with suppress(OSError):
                _add(settings.home / _FILE, figures)


def count(name: str, *labels: str, by: int = 1) -> None:
    """Increment a counter. Labels must come from a fixed set: never a store's name or conversation text."""
    if by and (figures := _collected.get()) is not None:
        figures[key(name, *labels)] += by


def observe(name: str, *labels: str, seconds: float) -> None:
    """Record a duration in a histogram. Its sum and maximum are stored in microseconds."""
    if (figures := _collected.get()) is not None:
        micros, longest = round(max(seconds, 0) * 1e6), key(name, *labels, "longest")
        figures[key(name, *labels, next(bound for bound in BUCKET_SECONDS if seconds <= bound))] += 1
        figures[key(name, *labels, "sum")] += micros
        figures[longest] = max(figures[longest], micros)


def key(*parts: object) -> str:
    return "/".join(map(str, parts))


def publish(settings: Settings) -> None:
    """Move a node's counts into the cluster's totals. While the database is down, they wait in the file."""
    path = settings.home / _FILE
    if (database := database_of(settings)) is None or not (path.exists() and path.stat().st_size):
        return
    # Durable, or a failover would make the totals fall, which Prometheus would take for a restart from zero.
    with database.transaction():
        if figures := _take(path):
            database.query(_ADD_TO_TOTALS, ([*figures], [*figures.values()]))


def totals(settings: Settings) -> Counter[str]:
    if database := database_of(settings):
        publish(settings)
        return Counter(dict(database.query("SELECT name, amount FROM metrics")))
    path = settings.home / _FILE
    if not path.exists():
        return Counter()
    # A writer that holds the lock for longer is paused, so the file can be read without the lock.
    with locks.acquire(path, _LOCK_TIMEOUT_SECONDS, shared=True) or nullcontext():
        return _parse(path.read_bytes())


def histogram(found: Counter[str], name: str, *labels: str) -> tuple[list[int], float]:
    """The count in each bucket of `BUCKET_SECONDS`, and the sum in seconds."""
    return [found[key(name, *labels, bound)] for bound in BUCKET_SECONDS], found[
        key(name, *labels, "sum")
    ] / 1e6


def lock_waits(settings: Settings) -> LockWaits:
    found = totals(settings)
    counts, seconds = histogram(found, "lock_wait")
    return LockWaits(sum(counts), seconds, found[key("lock_wait", "longest")] / 1e6)


def _add(path: Path, figures: Counter[str]) -> None:
    if (lock := locks.acquire(path, _LOCK_TIMEOUT_SECONDS)) is None:
        return
    with lock:
        before = path.read_bytes()
        found = _parse(before)
        for name, amount in figures.items():
            found[name] = max(found[name], amount) if name.endswith("/longest") else found[name] + amount
        # In place and in one call: a kill cannot tear it, and a rename would make some file systems flush.
        os.pwrite(lock.descriptor, json.dumps(found).encode().ljust(len(before)), 0)


def _take(path: Path) -> Counter[str]:
    """Empty the file, and return what it held. Nothing if it is locked or cannot be written."""
    with suppress(OSError):
        if lock := locks.acquire(path, _LOCK_TIMEOUT_SECONDS):
            with lock:
                figures = _parse(path.read_bytes())
                os.ftruncate(lock.descriptor, 0)
                return figures
    return Counter()


def _parse(data: bytes) -> Counter[str]:
    """A damaged file starts again from zero, which Prometheus takes for a restart."""
    try:
        return Counter({name: int(amount) for name, amount in json.loads(data).items()})
    except (ValueError, TypeError, AttributeError):
        return Counter()
