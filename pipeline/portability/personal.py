"""Copying one user's data into a store of its own, to answer that person's request for their data.

The new store has one commit. The original's journal, history, `MEMORY.md` and trace files mix all users' data,
so none of them is copied.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from afterturn.contracts.changes import ChangeSet, Dropped
from afterturn.contracts.errors import DiskUnavailable
from afterturn.contracts.memories import Memory
from afterturn.pipeline.home.disk import read_file, writing_to
from afterturn.pipeline.portability.snapshot import export_folder
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.edits import notice_edits
from afterturn.pipeline.store.memory_file import parsed
from afterturn.pipeline.store.owner_copies import owner_copies
from afterturn.pipeline.store.queries import commit_log, personal_data
from afterturn.pipeline.store.skills import skill_store
from afterturn.pipeline.store.skills.owners import with_owners
from afterturn.pipeline.store.skills.serving import lineage_path, named_user, published_folder, version_folder
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.summary_files import parse_summary, summary_files


@contextmanager
def single_user_store(store: Store, user: str) -> Iterator[Store]:
    """A temporary store with the user's data. It is built in the staging folder, which an erasure clears.

    If the home's disk refuses that, it is built in the system's temporary folder, and erasures wait until it is gone.
    """
    store.refresh()
    with ExitStack() as held:
        try:
            with writing_to(store.layout.root):
                folder = held.enter_context(export_folder(store))
                # The lock keeps an erasure out until the copy is complete.
                with store.writing():
                    part = _copy(store, user, folder)
        except DiskUnavailable:
            held.enter_context(store.holding_still())
            part = _copy(
                store, user, Path(held.enter_context(TemporaryDirectory(prefix="afterturn-export-")))
            )
        yield part


def _copy(store: Store, user: str, folder: Path) -> Store:
    part = Store(folder / store.name)
    with closing(part.index), part.writing() as writer:
        notice_edits(store)
        writer.commit(_users_data(store, user))
    return part


def _users_data(store: Store, user: str) -> ChangeSet:
    return ChangeSet(
        stage="import",
        summary="One user's data",
        sources=personal_data.items_of_user(store.catalog, user),
        memories=_memories(store, user),
        files=dict([*_skill_files(store, user), *_summary_files(store, user)]),
        dropped=[*_dropped(store, user)],
    )


def _memories(store: Store, user: str) -> list[Memory]:
    """In a team's store a memory may rest on several users' words. Each user gets their own copy of it."""
    own = {
        copy.id: copy.but(extra=_own_fields(store, memory) if copy is memory else {})
        for memory in personal_data.memories_of_or_citing_user(store.catalog, user)
        for copy in owner_copies(store.catalog, memory)
        if copy.user == user
    }
    return [
        memory.but(
            sources=[cited for cited in memory.sources if cited.user == user],
            supersedes=[old for old in memory.supersedes if old in own],
            superseded_by=memory.superseded_by if memory.superseded_by in own else None,
        )
        for memory in own.values()
    ]


def _own_fields(store: Store, memory: Memory) -> dict[str, Any]:
    """Frontmatter that a person added, which the index leaves out."""
    in_file = parsed(memory.path, read_file(store.layout.root / memory.path) or b"")
    return in_file.extra if in_file else {}


def _dropped(store: Store, user: str) -> Iterator[Dropped]:
    for row in reversed(commit_log.commits_with_refusals(store.catalog)):
        if record := journal.record(store.layout, row.number):
            yield from (refused for refused in record.dropped if refused.user == user)


def _summary_files(store: Store, user: str) -> Iterator[tuple[str, bytes]]:
    for path, data in summary_files(store.layout):
        if (summary := parse_summary(data)) and summary.user == user:
            yield path, data


def _skill_files(store: Store, user: str) -> Iterator[tuple[str, bytes]]:
    """The versions that are the user's own, and the skills written by hand that name them."""
    layout, folders, current = store.layout, [], set()
    for lineage in skill_store.lineages(layout):
        versions = with_owners(store, lineage).versions
        if not (own := {v.number: v for v in versions if v.owner and v.owner.user == user}):
            continue
        kept = [v.but(parent=v.parent if v.parent in own else None, merged=[]) for v in own.values()]
        part = lineage.but(versions=kept, current=lineage.current if lineage.current in own else None)
        yield lineage_path(lineage.name), part.model_dump_json(indent=1).encode()
        folders += [version_folder(lineage.name, number) for number in own]
        if part.current:
            current.add(lineage.name)
    for name in skill_store.published_names(layout):
        named = named_user(skill_store.published_head(layout, name))
        if named == user or (named is None and name in current):
            folders.append(published_folder(name))
    for folder in folders:
        if package := skill_store.load(layout, folder):
            yield from ((f"{folder}/{path}", data) for path, data in package.files.items())
