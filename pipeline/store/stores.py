"""The stores of a home. Each thread keeps the last few it used open, since opening an index is dear."""

import os
import threading

from afterturn.contracts.errors import NotFound
from afterturn.pipeline.disk import writing_to
from afterturn.pipeline.home import make_folder, store_name
from afterturn.pipeline.settings import Settings
from afterturn.pipeline.store.store import Store

SHADOW = "@shadow"
"""After a store's name, it names the store into which that one is being rebuilt. No user can type it."""

_KEPT_OPEN = 32


class Stores:
    def __init__(self, settings: Settings) -> None:
        self.folder = settings.home / "stores"
        self._settings = settings
        self._local = threading.local()

    def names(self) -> list[str]:
        if not self.folder.is_dir():
            return []
        return sorted(
            entry.name for entry in os.scandir(self.folder) if entry.is_dir() and entry.name[0] != "."
        )

    def for_writing(self, name: str) -> Store:
        """The store, which its first write creates."""
        with writing_to(self.folder):
            make_folder(self._settings.home, "stores")
        return self._get(name)

    def find(self, name: str) -> Store | None:
        """The store, ready to be read, or None if nothing was ever written to it."""
        store = self._get(name)
        if not store.exists():
            return None
        store.glance()
        return store

    def existing(self, name: str) -> Store:
        store = self.unread(name)
        store.refresh()
        return store

    def unread(self, name: str) -> Store:
        """An existing store, left as it is found: for checking or repairing one that may be damaged."""
        if not (store := self._get(name)).exists():
            raise NotFound(f"there is no store named {name} in {self.folder}")
        return store

    def _get(self, name: str) -> Store:
        root = self.folder / store_name(name.removesuffix(SHADOW))
        name, root = (
            (root.name + SHADOW, root / ".afterturn" / "shadow")
            if name.endswith(SHADOW)
            else (root.name, root)
        )
        # A connection must not cross a fork, and must not be closed on the far side of one either.
        kept: dict[str, Store] = vars(self._local).setdefault(str(os.getpid()), {})
        kept[name] = kept.pop(name) if name in kept else Store(root, self._settings.lock_seconds)
        if len(kept) > _KEPT_OPEN:
            kept.pop(next(iter(kept))).index.close()
        return kept[name]
