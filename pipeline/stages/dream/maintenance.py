"""Routine repairs in a dream: expire tasks, fix broken links, and move files to their kind's folder."""

from contextlib import suppress
from typing import get_args

from afterturn.contracts.candidates import Kind
from afterturn.contracts.dreams import Ailment
from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.memories import Memory
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.stages.dream.state import DreamState
from afterturn.pipeline.store import journal, memory_file
from afterturn.pipeline.store.entity_splits import end_merges_resting_on, split_entities
from afterturn.pipeline.store.layout import is_memory_path, memory_path
from afterturn.pipeline.store.ownership import with_owner
from afterturn.pipeline.store.queries import activity, dream_candidates
from afterturn.pipeline.store.retired import is_forgotten


def expire_tasks(state: DreamState) -> None:
    draft = state.draft
    for task in state.active(dream_candidates.overdue_task_ids(state.catalog, draft.now.date())):
        if not state.restored(task):
            draft.put(task.but(status="expired", retired_at=draft.now))


def separate_entities(state: DreamState) -> None:
    """Follow up hand edits that ended a merge of entities or its evidence. Commands do so in their own commit."""
    draft = state.draft
    deleted = [m for m in _deleted(state) if dream_candidates.was_withdrawn(state.catalog, m.id)]
    archived = [m for m in map(draft.get, state.changed) if m and is_forgotten(m)]
    ended = [m.but(status="active") for m in (*deleted, *archived) if m.status != "quarantined"]
    for memory in ended:
        end_merges_resting_on(draft, memory)
    split_entities(draft, [*ended, *(before for before, _ in draft.changes() if before)])


def repair_links(state: DreamState) -> None:
    """Remove links to deleted memories. No status changes: deleting a successor does not revive what it replaced."""
    draft = state.draft
    neighbours = [link for gone in _deleted(state) for link in (*gone.supersedes, gone.superseded_by or "")]
    ids = dict.fromkeys([*state.changed, *state.revisited, *neighbours])
    for memory in filter(None, map(draft.get, ids)):
        successor = draft.get(memory.superseded_by or "")
        kept = [old for old in memory.supersedes if draft.get(old)]
        if kept != memory.supersedes or (memory.superseded_by and not successor):
            # A broken file only looks deleted until someone fixes it.
            if state.catalog.broken_files():
                state.unfinished.append(memory.id)
                state.warnings[memory.path] = "it links to a memory that is missing, or whose file is broken"
            else:
                draft.put(memory.but(supersedes=kept, superseded_by=successor and successor.id))
        if successor and memory.status == "superseded" and memory.id not in successor.supersedes:
            successor = draft.get(successor.id) or successor
            draft.put(successor.but(supersedes=[*successor.supersedes, memory.id]))


def move_misfiled(state: DreamState) -> None:
    """Move files to their kind's folder. A person's own folders and top-level files are left alone."""
    layout, taken = state.store.layout, set()
    for memory in filter(None, map(state.draft.get, state.changed)):
        parts = memory.path.split("/")
        folder = parts[1].lower().removesuffix("s")
        loose = len(parts) == 2 and memory.origin != "written"
        if not (loose or folder in set(get_args(Kind)) - {memory.kind}) or state.restored(memory):
            continue
        places = (f"memories/{memory.kind}/{parts[-1]}", memory_path(memory.kind, memory.text, memory.id))
        if path := next((p for p in places if p not in taken and not layout.stamp(p)), None):
            taken.add(path)
            # Custom fields and the history of edits belong to the old path, so they are copied over.
            decided = state.decided_by_person_at(memory) is not None
            state.draft.put(memory.but(path=path, extra=custom_fields(state, memory), decided=decided))


def custom_fields(state: DreamState, memory: Memory) -> dict[str, object]:
    """The frontmatter fields that a person added to the memory's file."""
    with suppress(InvalidInput):
        return memory_file.parse(read_file(state.store.layout.root / memory.path) or b"", memory.path).extra
    return memory.extra


def health(state: DreamState) -> list[Ailment]:
    """Problems that need a person: unresolved conflicts, broken files and quarantined memories."""
    faults = state.warnings | state.catalog.broken_files()
    waiting = dream_candidates.quarantined_paths(state.catalog)
    faults |= dict.fromkeys(waiting, "it is quarantined; `afterturn approve` or `forget` it")
    return [Ailment(path=path, fault=fault) for path, fault in sorted(faults.items())]


def _deleted(state: DreamState) -> list[Memory]:
    """The memories whose files were deleted since the last dream, read from the journal's copies."""
    found = []
    for number, paths in activity.paths_deleted_after(state.catalog, state.since).items():
        record = journal.record(state.store.layout, number)
        for change in record.changes if record else ():
            if change.path in paths and change.before and is_memory_path(change.path):
                with suppress(InvalidInput):
                    found.append(with_owner(memory_file.parse(change.before, change.path)))
    return found
