"""Showing commits and planned changes as diffs."""

import difflib

from afterturn.contracts.changes import Change
from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.contracts.memories import Memory
from afterturn.contracts.repairs import FileDiff, MemoryChange, ShownCommit
from afterturn.pipeline.events.fields import storable
from afterturn.pipeline.store import history, journal
from afterturn.pipeline.store.draft import name_change
from afterturn.pipeline.store.store import Store

_SHORTEST_PREFIX = 4


def commit_number(store: Store, commit_id: str) -> int:
    """Find a commit by its id, or by a prefix that fits only one."""
    prefix = storable(commit_id).strip().lower()
    sql = "SELECT number FROM commits WHERE id >= ?1 AND id < ?1 || 'g' LIMIT 2"
    found = store.catalog.query(sql, prefix).fetchall() if len(prefix) >= _SHORTEST_PREFIX else []
    if not found:
        raise NotFound(f"store {store.name} has no such commit; `afterturn log` shows the ids")
    if len(found) > 1:
        raise InvalidInput("several commits start that way; give more of the id")
    return int(found[0][0])


def show(store: Store, commit_id: str) -> ShownCommit:
    number = commit_number(store, commit_id)
    record = journal.record(store.layout, number)
    commit = next(history.commits(store, "number = ?", number))
    return ShownCommit(
        **dict(commit), files=[file_diff(change) for change in (record.changes if record else ())]
    )


def file_diff(change: Change) -> FileDiff:
    before, after = (
        (data or b"").decode(errors="replace").splitlines() for data in (change.before, change.after)
    )
    old = "/dev/null" if change.before is None else f"a/{change.path}"
    new = "/dev/null" if change.after is None else f"b/{change.path}"
    return FileDiff(
        path=change.path, diff="\n".join(difflib.unified_diff(before, after, old, new, lineterm=""))
    )


def describe(before: Memory | None, after: Memory | None) -> MemoryChange:
    memory = after or before
    assert memory is not None
    change = (
        after.status
        if after and before is None and after.status == "archived"
        else name_change(before, after)
    )
    earlier = before.text if before and before.text != memory.text else None
    return MemoryChange(id=memory.id, change=change, text=memory.text, before=earlier)
