"""Opening the stores of a home. The last few stay open: see open_stores.py."""

import os
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from afterturn.contracts.errors import NotFound
from afterturn.pipeline.home.disk import writing_to
from afterturn.pipeline.home.paths import SHADOW, make_folder, store_name
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.reserve import keep_reserve
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.store import open_stores
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.store import Store, Writer


class _MarkingStore(Store):
    """Leaves a mark after each write, so that its size is counted again."""

    def __init__(
        self, root: Path, lock_seconds: float, layout_of: Callable[[Path], Layout], mark: Path
    ) -> None:
        super().__init__(root, lock_seconds, layout_of)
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
        if database := database_of(self._settings):
            from afterturn.pipeline.store.cluster.rows import store_names

            return store_names(database)
        return self.cached_names()

    def cached_names(self) -> list[str]:
        """The stores that have a folder in this home. On one machine, that is all."""
        if not self.folder.is_dir():
            return []
        held = (entry.name for entry in os.scandir(self.folder) if entry.is_dir() and entry.name[0] != ".")
        return sorted(held)

    def for_writing(self, name: str) -> Store:
        """The store, which its first write creates."""
        keep_reserve(self._settings.home)
        with writing_to(self.folder):
            make_folder(self._settings.home, "stores")
        if origin := (store := self._get(name)).layout.origin:
            origin.catch_up()
        return store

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
            place = "the database" if store.layout.origin else self.folder
            raise NotFound(f"there is no store named {name} in {place}")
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
            self._group,
            name,
            lambda: _MarkingStore(root, self._settings.lock_seconds, self._layout_of(), mark),
            self._kept_open,
        )

    def _layout_of(self) -> Callable[[Path], Layout]:
        if database := database_of(self._settings):
            from afterturn.pipeline.store.cluster.cache import cached_layout

            return partial(cached_layout, database, self._settings)
        return Layout


def _live(name: str) -> str:
    return store_name(name.removesuffix(SHADOW))
