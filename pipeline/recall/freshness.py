"""Making hand edits show in recall at once, at the cost of one `stat` for each memory that is returned."""

import time
from collections.abc import Iterable
from weakref import WeakKeyDictionary

from afterturn.pipeline.store.edits import SMALL_STORE_FILES, reread_without_waiting
from afterturn.pipeline.store.queries.ranking import file_stamps, has_more_files_than
from afterturn.pipeline.store.store import Store

_RESCAN_SECONDS = 2
"""How long a scan is trusted while no folder has changed. Editing a file in place changes no folder."""
_FOLDERS = ("memories", *(f"memories/{kind}" for kind in ("fact", "event", "instruction", "task")))

_scans: WeakKeyDictionary[Store, tuple[float, list[str | None]]] = WeakKeyDictionary()


def scan_if_small(store: Store) -> None:
    """Check every file of a small store, so that a new file is found even when no worker runs."""
    when, folders = _scans.get(store, (0.0, []))
    now, current = time.monotonic(), [store.layout.stamp(folder) for folder in _FOLDERS]
    if current == folders and now - when < _RESCAN_SECONDS:
        return
    _scans[store] = now, current
    large = has_more_files_than(store.catalog, SMALL_STORE_FILES)
    if not large and (stale := store.index.stale_paths()):
        _reread(store, stale)


def reread_changed(store: Store, memory_ids: Iterable[str]) -> bool:
    """Whether any of these memories was out of date, and has been read again."""
    found = file_stamps(store.catalog, memory_ids).items()
    stale = [path for path, stamp in found if store.layout.stamp(path) != stamp]
    return bool(stale) and _reread(store, stale)


def _reread(store: Store, paths: list[str]) -> bool:
    if not (done := reread_without_waiting(store, paths)):
        _scans.pop(store, None)
    return done
