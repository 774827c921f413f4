"""Totals of what jobs did, shared by a home's processes. They hold numbers only, and never fail a job.

A batch gathers its figures in memory, and adds them to one small file when it ends, without an fsync.
So totals outlast restarts and pruning, and a power cut can at worst set them back.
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
from afterturn.pipeline.home.settings import Settings

BUCKET_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 5, 15, 60, 300, 1800, 21600, float("inf"))
"""Of every histogram's buckets, in seconds."""

_FILE = "measures.json"
_PATIENCE_SECONDS = 0.05

_gathered: ContextVar[Counter[str] | None] = ContextVar("gathered", default=None)


@dataclass(frozen=True)
class LockWaits:
    """The times that a job found its store's lock taken."""

    count: int
    seconds: float
    longest: float


@contextmanager
def measuring(settings: Settings) -> Iterator[None]:
    """What is counted and observed within is added to the totals. Elsewhere, it is not kept."""
    figures: Counter[str] = Counter()
    token = _gathered.set(figures)
    try:
        yield
    finally:
        _gathered.reset(token)
        if figures:
            with suppress(OSError):
                _add(settings.home / _FILE, figures)


def count(name: str, *labels: str, by: int = 1) -> None:
    """Labels are words from a fixed set: never a store's name, nor text."""
    if by and (figures := _gathered.get()) is not None:
        figures[key(name, *labels)] += by


def observe(name: str, *labels: str, seconds: float) -> None:
    if (figures := _gathered.get()) is not None:
        micros, longest = round(max(seconds, 0) * 1e6), key(name, *labels, "longest")
        figures[key(name, *labels, next(bound for bound in BUCKET_SECONDS if seconds <= bound))] += 1
        figures[key(name, *labels, "sum")] += micros
        figures[longest] = max(figures[longest], micros)


def key(*parts: object) -> str:
    return "/".join(map(str, parts))


def totals(settings: Settings) -> Counter[str]:
    path = settings.home / _FILE
    if not path.exists():
        return Counter()
    # A writer that keeps the lock for longer is paused, and then the file stands still too.
    with locks.acquire(path, _PATIENCE_SECONDS, shared=True) or nullcontext():
        return _parse(path.read_bytes())


def histogram(found: Counter[str], name: str, *labels: str) -> tuple[list[int], float]:
    """The count in each of `BUCKET_SECONDS`, and the sum in seconds."""
    return [found[key(name, *labels, bound)] for bound in BUCKET_SECONDS], found[
        key(name, *labels, "sum")
    ] / 1e6


def lock_waits(settings: Settings) -> LockWaits:
    found = totals(settings)
    counts, seconds = histogram(found, "lock_wait")
    return LockWaits(sum(counts), seconds, found[key("lock_wait", "longest")] / 1e6)


def _add(path: Path, figures: Counter[str]) -> None:
    if (lock := locks.acquire(path, _PATIENCE_SECONDS)) is None:
        return
    with lock:
        before = path.read_bytes()
        found = _parse(before)
        for name, amount in figures.items():
            found[name] = max(found[name], amount) if name.endswith("/longest") else found[name] + amount
        # In place and in one call: a kill cannot tear it, and a rename would make some file systems flush.
        os.pwrite(lock.descriptor, json.dumps(found).encode().ljust(len(before)), 0)


def _parse(data: bytes) -> Counter[str]:
    """A damaged file starts again from zero, which Prometheus takes for a restart."""
    try:
        return Counter({name: int(amount) for name, amount in json.loads(data).items()})
    except (ValueError, TypeError, AttributeError):
        return Counter()
