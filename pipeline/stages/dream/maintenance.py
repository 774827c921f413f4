"""Tasks that have run out, links that lead nowhere, and files in the wrong folder."""

from contextlib import suppress
from typing import get_args

from afterturn.contracts.candidates import Kind
from afterturn.contracts.dreams import Ailment
from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.memories import Memory
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.stages.dream.survey import Survey
from afterturn.pipeline.store import journal, memory_file
from afterturn.pipeline.store.layout import is_memory_path, memory_path
from afterturn.pipeline.store.queries import activity, dream_candidates


def expire_tasks(survey: Survey) -> None:
    draft = survey.draft
    for task in survey.active(dream_candidates.overdue_task_ids(survey.catalog, draft.now.date())):
        if not survey.restored(task):
            draft.put(task.but(status="expired", retired_at=draft.now))


def repair_links(survey: Survey) -> None:
    """No status changes: what a deleted memory had replaced is not thereby true again."""
    draft = survey.draft
    ids = dict.fromkeys([*survey.changed, *survey.revisited, *_neighbours_of_deleted(survey)])
    for memory in filter(None, map(draft.get, ids)):
        successor = draft.get(memory.superseded_by or "")
        kept = [old for old in memory.supersedes if draft.get(old)]
        if kept != memory.supersedes or (memory.superseded_by and not successor):
            # A broken file is absent only until it is mended.
            if survey.catalog.broken_files():
                survey.unfinished.append(memory.id)
                survey.doubts[memory.path] = "it links to a memory that is missing, or whose file is broken"
            else:
                draft.put(memory.but(supersedes=kept, superseded_by=successor and successor.id))
        if successor and memory.status == "superseded" and memory.id not in successor.supersedes:
            successor = draft.get(successor.id) or successor
            draft.put(successor.but(supersedes=[*successor.supersedes, memory.id]))


def refile(survey: Survey) -> None:
    """Folders that a person made up, and files that they wrote at the top, are theirs to arrange."""
    layout, taken = survey.store.layout, set()
    for memory in filter(None, map(survey.draft.get, survey.changed)):
        parts = memory.path.split("/")
        folder = parts[1].lower().removesuffix("s")
        loose = len(parts) == 2 and memory.origin != "written"
        if not (loose or folder in set(get_args(Kind)) - {memory.kind}) or survey.restored(memory):
            continue
        places = (f"memories/{memory.kind}/{parts[-1]}", memory_path(memory.kind, memory.text, memory.id))
        if path := next((p for p in places if p not in taken and not layout.stamp(p)), None):
            taken.add(path)
            # Neither a person's own frontmatter nor the journal's word that they edited it follows a file.
            decided = survey.settled_at(memory) is not None
            survey.draft.put(memory.but(path=path, extra=own_fields(survey, memory), decided=decided))


def own_fields(survey: Survey, memory: Memory) -> dict[str, object]:
    with suppress(InvalidInput):
        return memory_file.parse(read_file(survey.store.layout.root / memory.path) or b"", memory.path).extra
    return memory.extra


def health(survey: Survey) -> list[Ailment]:
    faults = survey.doubts | survey.catalog.broken_files()
    waiting = dream_candidates.quarantined_paths(survey.catalog)
    faults |= dict.fromkeys(waiting, "it is quarantined; `afterturn approve` or `forget` it")
    return [Ailment(path=path, fault=fault) for path, fault in sorted(faults.items())]


def _neighbours_of_deleted(survey: Survey) -> list[str]:
    found = []
    for number, paths in activity.paths_deleted_after(survey.catalog, survey.since).items():
        record = journal.record(survey.store.layout, number)
        for change in record.changes if record else ():
            if change.path in paths and change.before and is_memory_path(change.path):
                with suppress(InvalidInput):
                    gone = memory_file.parse(change.before, change.path)
                    found += [*gone.supersedes, gone.superseded_by or ""]
    return found
