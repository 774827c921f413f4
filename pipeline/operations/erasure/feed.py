"""What an erasure does to the change feed. Nothing here writes.

A commit's entries normally follow from the file versions in its record. Once an erasure has taken versions
out, the record lists its entries instead, without the erased names. Each keeps its place, so cursors stay valid.
"""

import re
from collections.abc import Iterator, Mapping

from afterturn.contracts.erasure import Target
from afterturn.contracts.feed import FeedEntry
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.operations.erasure.scope import Scope
from afterturn.pipeline.operations.erasure.skills import SkillEraser
from afterturn.pipeline.operations.erasure.versions import FileEraser
from afterturn.pipeline.store.feed.entries import memory_entries, skill_entries
from afterturn.pipeline.store.feed.reading import entries_by_commit, hashed_owner
from afterturn.pipeline.store.memory_file import parsed
from afterturn.pipeline.store.ownership import with_owner
from afterturn.pipeline.store.queries import personal_data
from afterturn.pipeline.store.store import Store

_OPAQUE_ID = re.compile(r"[0-9a-f-]+")
"""Any other id was written by a person, and may tell as much as the memory did."""


class FeedEraser:
    def __init__(
        self,
        store: Store,
        scope: Scope,
        target: Target,
        files: Mapping[str, bytes | None],
        versions: FileEraser,
        skills: SkillEraser,
        salt: str,
    ) -> None:
        """`files` are the memory and skill files that the erasure changes. `salt` is that of its tombstones."""
        self._store, self._target, self._files = store, target, files
        self._versions, self._skills, self._salt = versions, skills, salt
        self._ids = personal_data.memory_ids_by_path(store.catalog, {*scope.paths, *files})
        self._kept = {memory for path, memory in self._ids.items() if files.get(path, b"") is not None}
        self._deleted = set(self._ids.values()) - self._kept
        self._entries = entries_by_commit(store.catalog, scope.commits)

    def of_commit(self, number: int) -> list[FeedEntry]:
        """An earlier commit's entries as they will be after the erasure."""
        return [self._cleaned(entry) for entry in self._entries.get(number, ())]

    def alters(self, number: int) -> bool:
        return self.of_commit(number) != self._entries.get(number, [])

    def of_erasure(self) -> list[FeedEntry]:
        """The entries of the erasure's own commit."""
        latest = {
            (entry.memory, entry.skill): entry
            for entries in self._entries.values()
            for entry in entries
            if (entry.memory or entry.skill) and not entry.owner_only
        }
        erased = [
            entry.but(type="erased" if entry.memory else "skill_erased")
            for entry in latest.values()
            if entry.type != "erased" and self._is_erased(entry)
        ]
        changed = [entry for entry in self._changes_to_files() if not self._is_erased(entry)]
        return [self._cleaned(entry) for entry in (*erased, *changed)]

    def _changes_to_files(self) -> Iterator[FeedEntry]:
        """A memory that is kept may lose evidence or become active again, and a skill may lose a version."""
        for path, data in self._files.items():
            if path not in self._ids:
                yield from skill_entries(path, read_file(self._store.layout.root / path), data)
            elif data and (after := parsed(path, data)):
                before = self._store.catalog.memory(self._ids[path])
                yield from memory_entries(before, with_owner(after.but(id=self._ids[path])))

    def _is_erased(self, entry: FeedEntry) -> bool:
        if self._target.everything or entry.skill in self._skills.gone or entry.memory in self._deleted:
            return True
        # A memory whose file was deleted earlier is still in the history.
        return entry.memory not in self._kept and self._versions.erases_a_version_of(entry.memory)

    def _cleaned(self, entry: FeedEntry) -> FeedEntry:
        if self._is_erased(entry):
            opaque = _OPAQUE_ID.fullmatch(entry.memory or "")
            entry = entry.but(memory=entry.memory if opaque else None, skill=None)
        elif not self._loses_user(entry):
            return entry
        if entry.user and entry.owner.endswith(f":{entry.user}"):
            entry = entry.but(owner=hashed_owner(entry.owner, self._salt))
        return entry.but(user=None)

    def _loses_user(self, entry: FeedEntry) -> bool:
        """Whether the memory or skill stays, but what made it this user's is erased."""
        if entry.user is None or entry.user == self._target.whole_user:
            return entry.user is not None
        if not (entry.memory and self._versions.erases_a_version_of(entry.memory)):
            return False
        memory = self._store.catalog.memory(entry.memory)
        return memory is None or memory.user != entry.user
