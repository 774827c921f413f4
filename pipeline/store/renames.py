"""A memory's commits, under every name that its file has had."""

import json

from afterturn.contracts.memories import Memory
from afterturn.contracts.results import Commit
from afterturn.pipeline.store import history, journal, memory_file
from afterturn.pipeline.store.catalog import IN_LIST
from afterturn.pipeline.store.store import Store

_FIRST_COMMIT = (
    "SELECT number, stage FROM touched JOIN commits USING (number) WHERE path = ? ORDER BY number LIMIT 1"
)


def commits_of(store: Store, memory: Memory) -> list[Commit]:
    """Newest first."""
    paths = [memory.path]
    while (earlier := _path_before(store, memory.id, paths[-1])) and earlier not in paths:
        paths.append(earlier)
    touching = f"number IN (SELECT number FROM touched WHERE path {IN_LIST})"
    return list(history.commits(store, touching, json.dumps(paths)))


def _path_before(store: Store, memory_id: str, path: str) -> str | None:
    """The path from which an update moved the memory's file to this one."""
    first = store.catalog.query(_FIRST_COMMIT, path).fetchone()
    if not (
        first and first["stage"] == "update" and (record := journal.record(store.layout, first["number"]))
    ):
        return None
    removed = (
        memory_file.parsed(one.path, one.before) for one in record.changes if one.before and not one.after
    )
    return next((old.path for old in removed if old and old.id == memory_id), None)
