"""Hand edits show in recall at once. Looking costs a stat for each file that is about to be returned."""

import json
import time
from collections.abc import Iterable
from weakref import WeakKeyDictionary

from afterturn.pipeline.store.catalog import IN_LIST
from afterturn.pipeline.store.store import Store

_SMALL_STORE_FILES = 1000
_RESCAN_SECONDS = 2
_FOLDERS = ("memories", *(f"memories/{kind}" for kind in ("fact", "event", "instruction", "task")))

_scans: WeakKeyDictionary[Store, tuple[float, list[str | None]]] = WeakKeyDictionary()


def scan_if_small(store: Store) -> None:
    """A small store is looked through whole, so that an added file shows with no worker running."""
    when, folders = _scans.get(store, (0.0, []))
    now, current = time.monotonic(), [store.layout.stamp(folder) for folder in _FOLDERS]
    if current == folders and now - when < _RESCAN_SECONDS:
        return
    _scans[store] = now, current
    large = store.catalog.query("SELECT 1 FROM files LIMIT 1 OFFSET ?", _SMALL_STORE_FILES).fetchone()
    if not large and (stale := store.index.stale_paths()):
        _reread(store, stale)


def reread_changed(store: Store, memory_ids: Iterable[str]) -> bool:
    """Whether any of these memories was out of date, and has been read again."""
    sql = f"SELECT path, stamp FROM memories JOIN files USING (path) WHERE id {IN_LIST}"
    found = store.catalog.query(sql, json.dumps(list(memory_ids))).fetchall()
    stale = [path for path, stamp in found if store.layout.stamp(path) != stamp]
    return bool(stale) and _reread(store, stale)


def _reread(store: Store, paths: list[str]) -> bool:
    # While a commit is under way its files look edited too, and half of it must not be seen.
    if store.being_written():
        _scans.pop(store, None)
        return False
    store.index.reread(paths)
    return True
