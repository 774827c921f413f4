"""Opening the stores of a home. The last few stay open: see open_stores.py."""

import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from afterturn.contracts.errors import NotFound
from afterturn.pipeline.home.disk import writing_to
from afterturn.pipeline.home.paths import SHADOW, make_folder, store_name
from afterturn.pipeline.home.reserve import keep_reserve
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.store import open_stores
from afterturn.pipeline.store.store import Store, Writer


class _MarkingStore(Store):
    """Leaves a mark after each write, so that its size is counted again."""

    def __init__(self, root: Path, lock_seconds: float, mark: Path) -> None:
        super().__init__(root, lock_seconds)
        self._mark = mark

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        try:
            with super().writing() as writer:
                yield writer
        finally:
            # The folder is missing until stores are first listed. A lost mark only delays a recount.
            with suppress(OSError):
                self._mark.touch(0o600)


class Stores:
    def __init__(self, settings: Settings, kept_open: int = 32) -> None:
        """`kept_open` is the most that one thread keeps open, within the limit of the process."""
        self._kept_open = kept_open
        self.folder = settings.home / "stores"
        self.marks = settings.home / "run" / "changed-stores"
        """Has an empty file for each store that was written since its size was last counted."""
        self._settings = settings
        self._group = object()
        weakref.finalize(self, open_stores.forget, self._group)

    def names(self) -> list[str]:
        if not self.folder.is_dir():
            return []
        held = (entry.name for entry in os.scandir(self.folder) if entry.is_dir() and entry.name[0] != ".")
        return sorted(held)

    def for_writing(self, name: str) -> Store:
        """The store, which its first write creates."""
        keep_reserve(self._settings.home)
        with writing_to(self.folder):
            make_folder(self._settings.home, "stores")
        return self._get(name)

    def find(self, name: str) -> Store | None:
        """The store, ready to be read, or None if nothing was ever written to it."""
        store = self._get(name)
        if not store.exists():
            return None
        store.refresh_without_waiting()
        return store

    def existing(self, name: str) -> Store:
        """The store, ready to be read. Raises `NotFound` if there is none."""
        store = self.open_as_is(name)
        store.refresh_without_waiting()
        return store

    def open_as_is(self, name: str) -> Store:
        """An existing store, without recovery or indexing: for checking or repairing one that may be damaged."""
        if not (store := self._get(name)).exists():
            raise NotFound(f"there is no store named {name} in {self.folder}")
        return store

    def _get(self, name: str) -> Store:
        root = self.folder / _live(name)
        name, root = (
            (root.name + SHADOW, root / ".afterturn" / "shadow")
            if name.endswith(SHADOW)
            else (root.name, root)
        )
        mark = self.marks / _live(name)
        return open_stores.get(
            self._group, name, lambda: _MarkingStore(root, self._settings.lock_seconds, mark), self._kept_open
        )


def _live(name: str) -> str:
    return store_name(name.removesuffix(SHADOW))
