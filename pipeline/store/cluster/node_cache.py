"""All the stores in a node's cache: dropping void ones, evicting, and taking snapshots."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.disk import modified_at
from afterturn.pipeline.home.paths import SHADOW
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.store.cluster import folder, snapshots
from afterturn.pipeline.store.cluster.cache import Cache
from afterturn.pipeline.store.layout import Layout

if TYPE_CHECKING:
    from afterturn.pipeline.home.postgres.database import Database

_WRITER_SECONDS = 1
"""How long a void cache is left to a writer on this node, which may be the eraser, about to clean it in place."""
_BLOCK_BYTES = 512  # The unit of `st_blocks`.


class NodeCache:
    """Used by one thread at a time."""

    def __init__(self, database: "Database", settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._folder = settings.home / "stores"
        self._sizes: dict[str, tuple[object, int]] = {}
        """By store, the stamp of its folder when it was measured, and its bytes."""

    def names(self) -> list[str]:
        """With the stores of which a killed process left only a half-filled or half-removed folder."""
        found = os.listdir(self._folder) if self._folder.is_dir() else []
        folders = (name for name in found if (self._folder / name).is_dir())
        return sorted(set(filter(None, map(folder.store_of, folders))))

    def maybe_void(self) -> list[str]:
        """The stores that `drop_if_void` may have to drop, found with one query and no lock."""
        names = self.names()
        sql = "SELECT name, generation, number FROM stores LEFT JOIN rewrites ON store = name WHERE name = ANY(%s)"
        rows = {name: rest for name, *rest in self._database.query(sql, (names,))}
        found = []
        for name in names:
            layout, (generation, rewrite) = self._layout(name), rows.get(name, (None, None))
            # A folder that `migrate` copied is left alone until it holds something that was erased.
            is_void = (layout.cached.exists() or rewrite) and not folder.is_of_generation(layout, generation)
            if is_void or layout.erasing.exists() or folder.leftovers(layout):
                found.append(name)
        return found

    def drop_if_void(self, name: str) -> bool:
        """Whether it dropped a folder. It waits for a fill, which may have begun before the erasure."""
        cache, layout = self._cache(name), self._layout(name)
        if not (cache.lock_file("cache").exists() or layout.root.exists() or folder.leftovers(layout)):
            return False
        eraser_died = False
        if writer := locks.acquire(cache.lock_file("writer"), _WRITER_SECONDS):
            with writer:
                eraser_died = layout.erasing.exists()
        Cache(self._database, self._settings, name + SHADOW, layout.private / "shadow").wait_for_fill()
        # A folder with data that the database lacks is a store from before the cluster, and its only copy.
        with suppress(InvalidInput):
            if not eraser_died:
                return cache.drop_if_void()
            cache.drop()
            return True
        return False

    def drop(self, name: str) -> None:
        self._cache(name).drop()

    def evict(self) -> list[str]:
        """Drop the least recently used stores until the rest fit the limit. Those in use stay, whatever their size."""
        self._sizes = {
            name: self._measure(name) for name in self.names() if self._layout(name).cached.exists()
        }
        excess = sum(size for _, size in self._sizes.values()) - self._settings.cache_megabytes * 1e6
        if excess <= 0:
            return []
        evicted = []
        in_use = {name: self._cache(name).lock_file("use") for name in self._sizes}
        # The last one stays too. If it alone is past the limit, every use would otherwise fetch it anew.
        for name in sorted(in_use, key=lambda name: modified_at(in_use[name]))[:-1]:
            if excess > 0 and (unused := locks.acquire(in_use[name])):
                with unused:
                    self.drop(name)
                excess -= self._sizes.pop(name)[1]
                evicted.append(name)
        return evicted

    def due_for_snapshot(self) -> list[tuple[str, snapshots.Kind]]:
        sql = (
            "SELECT name, kind, head, (SELECT coalesce(max(head), 0) FROM snapshots "
            "WHERE store = name AND snapshots.kind = wanted.kind) "
            "FROM stores, unnest(%s::text[]) AS wanted (kind) WHERE name = ANY(%s) AND head >= %s"
        )
        kinds = {kind.name: kind for kind in snapshots.KINDS}
        found = self._database.query(sql, ([*kinds], self.names(), snapshots.FEWEST_COMMITS))
        return [(name, kinds[kind]) for name, kind, head, last in found if snapshots.is_due(head, last)]

    def upload_snapshot(self, name: str, kind: snapshots.Kind) -> bool:
        """False if this node's copy has not come far enough, or another node was first."""
        return snapshots.upload_if_due(self._cache(name).rows, self._layout(name), kind)

    def _measure(self, name: str) -> tuple[object, int]:
        """A folder is walked again only if one of the files that change with it has."""
        layout = self._layout(name)
        files = (layout.cached, layout.index, layout.vectors, layout.private / "shadow" / ".afterturn")
        stamp = [modified_at(f"{file}{suffix}") for file in files for suffix in ("", "-wal")]
        if name in self._sizes and self._sizes[name][0] == stamp:
            return self._sizes[name]
        size = 0
        for parent, folders, names in os.walk(layout.root):
            for entry in (*folders, *names):
                with suppress(FileNotFoundError):
                    size += os.lstat(f"{parent}/{entry}").st_blocks * _BLOCK_BYTES
        return stamp, size

    def _layout(self, name: str) -> Layout:
        return Layout(self._folder / name)

    def _cache(self, name: str) -> Cache:
        return Cache(self._database, self._settings, name, self._folder / name)
