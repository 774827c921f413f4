"""The stores that this process keeps open, because opening an index is slow.

There is one limit for the process, however many threads and clients it has. A store is used by one thread at a
time: it belongs to the thread that asked for it, until the `borrowing` block in which it asked ends.

In a cluster, a store's cache is also held against eviction while it is in use: until the `holding_caches` block in
which it was asked for ends or, if there was none, for as long as it stays open.
"""

import os
import resource
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from afterturn.pipeline.store.store import Store

_MOST_STORES = 64
"""Bounds memory: SQLite caches up to 2 MB of each open index."""
_FILES_PER_STORE = 6
"""The index and the vectors, each with SQLite's -wal and -shm files."""
_CLOSING_SECONDS = 0.5


@dataclass(eq=False)
class _Kept:
    group: object
    name: str
    store: Store
    thread: int | None
    """The thread that may be using it. None while it is free for any."""
    holds: int = 0
    """How many uses of its cache have not ended. Always 0 on one machine."""


class _Borrowed(threading.local):
    stores: list[_Kept] | None = None
    """None outside a `borrowing` block."""


# Reentrant, because garbage collection may call `forget` while this thread holds it.
_guard = threading.RLock()
_kept: dict[_Kept, None] = {}
"""The least recently used first."""
_borrowed = _Borrowed()
# Not by thread, since a request's dependencies and its route may each run on another.
_held: ContextVar[list[_Kept] | None] = ContextVar("held caches", default=None)
_inherited: list[_Kept] = []
_closer: threading.Thread | None = None


def limit() -> int:
    """Open stores take at most half of the files that the process may open."""
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if files == resource.RLIM_INFINITY:
        return _MOST_STORES
    return max(1, min(_MOST_STORES, files // 2 // _FILES_PER_STORE))


@contextmanager
def borrowing() -> Iterator[None]:
    """Stores first asked for in this block are free for other threads after it. Do not use them past its end."""
    if _borrowed.stores is not None:
        yield
        return
    borrowed = _borrowed.stores = []
    try:
        with holding_caches():
            yield
    finally:
        _borrowed.stores = None
        with _guard:
            for kept in borrowed:
                kept.thread = None


@contextmanager
def holding_caches() -> Iterator[None]:
    """Around one piece of work. The caches of the stores that it asks for may be evicted after it."""
    held: list[_Kept] = []
    before = _held.set(held)
    try:
        yield
    finally:
        _held.reset(before)
        with _guard:
            for kept in held:
                kept.holds -= 1
                if not kept.holds and (origin := kept.store.layout.origin):
                    origin.release()


def get(group: object, name: str, make: Callable[[], Store], per_thread: int) -> Store:
    """This thread's store of that group and name, else a free one, else a new one."""
    thread = threading.get_ident()
    with _guard:
        usable = {kept.thread: kept for kept in list(_kept) if kept.name == name and kept.group is group}
        found = usable.get(thread) or usable.get(None) or _Kept(group, name, make(), None)
        if found.thread is None:
            found.thread = thread
            if _borrowed.stores is not None:
                _borrowed.stores.append(found)
        _kept.pop(found, None)
        _kept[found] = None
        if origin := found.store.layout.origin:
            found.holds += 1
            if (held := _held.get()) is not None:
                held.append(found)
            _start_closer()
        own = [kept for kept in list(_kept) if kept.thread == thread and kept.group is group]
        unused = own[:-per_thread]
        for kept in unused:
            _kept.pop(kept, None)
        for kept in list(_kept)[: -limit()]:
            _kept.pop(kept, None)
            if kept.thread is None:
                unused.append(kept)
            else:
                kept.store.index.close_after_use()
    for kept in unused:
        kept.store.index.close()
    if origin:
        origin.hold()
    return found.store


def forget(group: object) -> None:
    """Let go of a group's stores."""
    with _guard:
        for kept in list(_kept):
            if kept.group is group:
                _kept.pop(kept, None)
                if kept.store.layout.origin:  # Nothing would close it if its cache were dropped.
                    kept.store.index.close_after_use()


def _start_closer() -> None:
    global _closer
    if _closer is None:
        _closer = threading.Thread(target=_close_dropped, daemon=True)
        _closer.start()


def _close_dropped() -> None:
    """A dropped cache's text stays on the disk for as long as a process has its files open, even an idle one."""
    global _closer
    while True:
        time.sleep(_CLOSING_SECONDS)
        with _guard:
            if not _close_dropped_now():
                _closer = None
                return


def _close_dropped_now() -> bool:
    """False if no cache is kept open."""
    caches = [kept for kept in list(_kept) if kept.store.layout.origin]
    for kept in caches:
        if not kept.holds and kept.store.index.is_replaced():
            _kept.pop(kept, None)  # Its vectors are closed once nothing refers to it.
            kept.store.index.close()
    return bool(caches)


def _after_fork() -> None:
    """A connection must not cross a fork, and must not be closed on the far side of one either."""
    global _guard, _closer
    _guard, _closer = threading.RLock(), None
    _inherited.extend(_kept)
    _kept.clear()


os.register_at_fork(after_in_child=_after_fork)
