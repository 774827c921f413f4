"""Showing commits and planned changes as diffs."""

import difflib
from collections.abc import Sequence

from afterturn.contracts.changes import Change
from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.contracts.memories import Memory
from afterturn.contracts.repairs import FileDiff, MemoryChange, ShownChange, ShownCommit
from afterturn.pipeline.events.fields import storable
from afterturn.pipeline.store import history, journal, memory_file
from afterturn.pipeline.store.draft import name_change
from afterturn.pipeline.store.layout import is_memory_path
from afterturn.pipeline.store.ownership import with_owner
from afterturn.pipeline.store.retention import history_horizon
from afterturn.pipeline.store.rewording import with_fields_of_its_text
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
    # What retention leaves of a record would show each file as newly added.
    is_kept = not ((horizon := history_horizon(store.catalog)) and number <= horizon.number)
    changes = record.changes if record and is_kept else []
    return ShownCommit(
        **dict(commit),
        memories=memory_changes(changes, changes),
        files=[file_diff(change) for change in changes],
    )


def memory_changes(wanted: Sequence[Change], of_commit: Sequence[Change]) -> list[ShownChange]:
    """What happened to the memory in each wanted file. A diff of its status alone would not show its sentence."""
    # A memory that moved is one file removed and another added, and only one of the two may be wanted.
    removed = [change for change in of_commit if change.after is None]
    added = [change for change in of_commit if change.before is None]
    versions = {
        change.path: memory_versions(change) or [None, None]
        for change in (*wanted, *(removed + added if removed and added else ()))
    }
    before = {old.id: old for old, _ in versions.values() if old}
    after = {new.id: new for _, new in versions.values() if new}
    shown = []
    for change in wanted:
        old, new = versions[change.path]
        if new:
            shown.append(_shown_change(before.get(new.id), new))
        elif old and old.id not in after:
            shown.append(_shown_change(old, None))
    return shown


def _shown_change(before: Memory | None, after: Memory | None) -> ShownChange:
    memory = after or before
    assert memory is not None
    shown = ShownChange(**dict(describe(before, after)), path=memory.path)
    if after is None or (before and before.status == after.status):
        return shown
    return shown.but(was=before and before.status, reason=after.reason, superseded_by=after.superseded_by)


def memory_versions(change: Change) -> list[Memory | None] | None:
    """The file before and after the change, parsed. None if it is not a readable memory file."""
    if not is_memory_path(change.path):
        return None
    try:
        return [
            None
            if data is None
            else with_owner(with_fields_of_its_text(memory_file.parse(data, change.path))).but(extra={})
            for data in (change.before, change.after)
        ]
    except InvalidInput:
        return None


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
