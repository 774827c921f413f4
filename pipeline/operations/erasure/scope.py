"""The part of a store's files and history that an erasure can change. The rest is never read."""

from collections.abc import Iterable, Iterator, Set

from afterturn.contracts.changes import Record
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.history_keys import UNREADABLE, Name
from afterturn.pipeline.store.memory_file import parsed
from afterturn.pipeline.store.queries import past_records, personal_data
from afterturn.pipeline.store.store import Store


class Scope:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._catalog = store.catalog
        self._records: dict[int, Record | None] = {}
        self.is_everything = False
        self.paths: set[str] = set()
        self.memory_ids: set[str] = set()
        """The ids that the files in `paths` have or once had."""
        self.commits = past_records.commits_naming(store.catalog, [UNREADABLE])
        """All that changed one of `paths`, and those that may hold erased data in other ways."""

    def add_everything(self) -> None:
        self.is_everything = True
        self.add_folder("")
        self.paths.update(self._store.layout.memory_files())
        self.commits.update(range(1, self._catalog.last_commit() + 1))

    def add_folder(self, folder: str) -> None:
        self._add_paths(past_records.paths_under(self._catalog, folder))

    def add(self, names: Iterable[Name], paths: Iterable[str] = ()) -> None:
        """Add these files and all that has these names, then whatever refers to the memories among them."""
        names, paths = list(names), set(paths)
        while names or paths:
            self.commits |= past_records.commits_naming(self._catalog, names)
            paths = (paths | past_records.paths_naming(self._catalog, names)) - self.paths
            self._add_paths(paths)
            ids = {memory.id for version in self.versions(paths) if (memory := parsed(*version))}
            ids.update(personal_data.memory_ids_by_path(self._catalog, paths).values())
            names, paths = [("memory", one) for one in ids - self.memory_ids], set()
            self.memory_ids |= ids

    def record(self, number: int) -> Record | None:
        """None if it is lost or cannot be read."""
        if number not in self._records:
            self._records[number] = journal.record(self._store.layout, number)
        return self._records[number]

    def versions(self, paths: Set[str]) -> Iterator[tuple[str, bytes]]:
        """The path and content of every version of these files that a commit wrote, oldest first."""
        for number in sorted(past_records.commits_changing(self._catalog, paths)):
            for change in record.changes if (record := self.record(number)) else ():
                if change.path in paths and change.after is not None:
                    yield change.path, change.after

    def _add_paths(self, paths: Set[str]) -> None:
        self.paths |= paths
        self.commits |= past_records.commits_changing(self._catalog, paths)
