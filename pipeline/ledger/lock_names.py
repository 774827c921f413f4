"""The locks that a write to the ledger names. They matter only in a cluster: SQLite has one writer at a time.

A transaction takes its locks in alphabetical order, so a stage's comes before a store's.
"""

import zlib

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.paths import SHADOW

_STORE_LOCKS = 64
"""Stores share this many, since one transaction may concern thousands, and PostgreSQL's table of locks is small."""


def release_lock(stage: Stage) -> str:
    """Held while a stage's waiting jobs are chosen and queued."""
    return f"release {stage}"


ALL_RELEASE_LOCKS = tuple(map(release_lock, Stage))


def store_lock(store: str) -> str:
    """Held for every other change to the jobs of a store or of its shadow."""
    return f"store {zlib.crc32(store.removesuffix(SHADOW).encode()) % _STORE_LOCKS}"


def budget_lock(store: str | None) -> str:
    """Held while a call is admitted against a store's cap or, for None, the overall one."""
    return f"budget {store or ''}"


PRUNING_LOCK = "pruning"
