"""Listing a store's commits."""

from collections.abc import Iterator

from afterturn.contracts.results import Commit
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.retention import history_horizon
from afterturn.pipeline.store.store import Store

NOTABLE = "(changes > 0 OR stage IN ('erase', 'retention'))"
"""In SQL: the commits that changed a memory or a skill, and erasures and retention, whose records name no file."""


def log(store: Store, *, everything: bool = False, limit: int | None = None) -> Iterator[Commit]:
    """The commits that changed a memory or a skill or, with `everything`, all of them. Newest first."""
    return commits(store, f"? OR {NOTABLE}", everything, limit=limit)


def commits(store: Store, where: str, *parameters: object, limit: int | None = None) -> Iterator[Commit]:
    """The commits that meet a condition, newest first."""
    sql = f"SELECT * FROM commits WHERE {where} ORDER BY number DESC LIMIT ?"
    horizon = history_horizon(store.catalog)
    for row in store.catalog.query(sql, *parameters, limit or -1).fetchall():
        commit = Commit(id=row["id"], at=row["at"], stage=row["stage"], paths=[])
        if record := journal.record(store.layout, row["number"]):
            paths = [change.path for change in record.changes] + [append.path for append in record.appends]
            commit = commit.but(paths=paths, summary=record.summary, model=record.model, prompt=record.prompt)
        if horizon and row["number"] <= horizon.number:
            commit = commit.but(summary="Its changes are no longer kept")
        yield commit
