"""The cache keeper, which every node of a cluster runs.

It clears what erasures removed, keeps hosts' copies of skills current, evicts, and uploads snapshots. Each has a
thread, so that a large upload or fill delays no erasure.
"""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import structlog

from afterturn.contracts.errors import AfterturnError, DatabaseUnavailable
from afterturn.pipeline.home.nodes import DEAD_SECONDS
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.store import open_stores
from afterturn.pipeline.store.cluster import rewrites
from afterturn.pipeline.store.cluster.node_cache import NodeCache
from afterturn.pipeline.store.cluster.rows import StoreRows
from afterturn.pipeline.store.skills import mirror
from afterturn.pipeline.store.stores import Stores

if TYPE_CHECKING:
    from afterturn.pipeline.home.postgres.database import Database

_HEARTBEAT_SECONDS = 0.5  # Below the smallest `stall_seconds`, which is 1.
_ERASURE_POLL_SECONDS = 0.25
_FULL_CHECK_SECONDS = 60  # For what is not announced, such as a database that was restored from a dump.
_MIRROR_POLL_SECONDS = 1
_UPKEEP_SECONDS = 2
_SHARE_OF_A_CORE = 0.02  # A task that has more to do than this allows runs less often.

log = structlog.get_logger()


def run_keeper(settings: Settings, database: "Database", beat: Callable[[], None]) -> None:
    with closing(Ledger(settings)) as ledger:
        node = ledger.node
    Keeper(database, settings, node).run(beat)


class Keeper:
    def __init__(self, database: "Database", settings: Settings, node: str) -> None:
        self._database = database
        self._node = node
        self._home = str(settings.home)
        self._stores = Stores(settings)
        self._cache = NodeCache(database, settings)
        self._cleared = 0
        """The number of the last rewrite that has been dealt with."""
        self._next_full_check = 0.0
        self._mirrored: dict[str, object] = {}
        """By store, its state and the hosts' copies when those were last made."""
        self._mirroring = threading.Lock()
        self._reached_at = time.monotonic()
        self._logged: dict[tuple[str, str], str] = {}
        """By message and store, the reason for a failure that has not ended."""

    def run(self, beat: Callable[[], None]) -> None:
        """Returns if a thread dies; the supervisor then starts a new keeper."""
        tasks = [
            (self.clear_erased, _ERASURE_POLL_SECONDS, 1),
            (self.update_mirrors, _MIRROR_POLL_SECONDS, _SHARE_OF_A_CORE),
            (self.evict, _UPKEEP_SECONDS, _SHARE_OF_A_CORE),
            (self.upload_snapshots, _UPKEEP_SECONDS, _SHARE_OF_A_CORE),
        ]
        threads = [threading.Thread(target=_repeat, args=task, daemon=True) for task in tasks]
        for thread in threads:
            thread.start()
        while all(thread.is_alive() for thread in threads):
            beat()
            time.sleep(_HEARTBEAT_SECONDS)

    def clear_erased(self) -> None:
        """Drop the caches that erasures have made void, and confirm it to those who wait."""
        rewrites.confirm(self._database, self._node, self._cleared)
        last = rewrites.last_number(self._database)
        names = set()
        if is_full := time.monotonic() >= self._next_full_check or last < self._cleared:
            names = {*self._cache.maybe_void()}
        if not self._next_full_check:
            names |= mirror.mirrored_stores(self._home)  # A mirror may have outlived its store's cache.
        elif last > self._cleared:
            names.update(rewrites.stores_after(self._database, self._cleared))
        failed = set(names)
        for name in sorted(names):
            with self._logging_failure("cannot drop a void cache", name):
                if self._cache.drop_if_void(name):
                    log.info("dropped a void cache", store=name)
                with self._mirroring:
                    mirror.refresh(self._home, name)
                    self._mirrored.pop(name, None)
                failed.remove(name)
        if failed:
            return
        if is_full:
            self._next_full_check = time.monotonic() + _FULL_CHECK_SECONDS
        if last != self._cleared:
            self._cleared = last
            rewrites.confirm(self._database, self._node, last)

    def update_mirrors(self) -> None:
        """Bring other nodes' changes of skills to this node's hosts, and take the skills away in a long outage."""
        names = mirror.mirrored_stores(self._home)
        try:
            for name in names:
                with self._logging_failure("cannot update the copies of skills", name):
                    self._update_mirror(name)
        except DatabaseUnavailable:
            # By now an erasure no longer waits for this node.
            if time.monotonic() - self._reached_at >= DEAD_SECONDS:
                for name in names:
                    mirror.withhold(self._home, name)
            raise
        self._reached_at = time.monotonic()

    def _update_mirror(self, name: str) -> None:
        state = StoreRows(self._database, name).state()
        if self._mirrored.get(name) == (state, mirror.copies_held(self._home, name)):
            return
        with open_stores.borrowing():
            self._stores.find(name)
            with self._mirroring:
                mirror.refresh(self._home, name)
                self._mirrored[name] = (state, mirror.copies_held(self._home, name))

    def evict(self) -> None:
        for name in self._cache.evict():
            log.info("evicted from the cache", store=name)

    def upload_snapshots(self) -> None:
        for name, kind in self._cache.due_for_snapshot():
            with self._logging_failure("cannot upload a snapshot", name):
                if self._cache.upload_snapshot(name, kind):
                    log.info("uploaded a snapshot", store=name, kind=kind.name)

    @contextmanager
    def _logging_failure(self, message: str, store: str) -> Iterator[None]:
        """So that no store stops another. An outage stops all."""
        try:
            yield
        except DatabaseUnavailable:
            raise
        except (AfterturnError, OSError, sqlite3.DatabaseError) as error:
            if self._logged.get((message, store)) != (reason := _reason(error)):
                self._logged[message, store] = reason
                log.warning(message, store=store, reason=reason)
        else:
            self._logged.pop((message, store), None)


def _repeat(task: Callable[[], None], seconds: float, share_of_a_core: float) -> None:
    reported = None
    while True:
        spent = time.thread_time()
        try:
            task()
            reported = None
        except DatabaseUnavailable:
            pass  # The reconciler or the relay reports the outage.
        except (AfterturnError, OSError) as error:
            if reported != (reported := _reason(error)):
                log.warning("cannot keep the cache", reason=reported)
        time.sleep(max(seconds, (time.thread_time() - spent) / share_of_a_core))


def _reason(error: Exception) -> str:
    """Not a library's message, which may name a memory's file."""
    return str(error) if isinstance(error, AfterturnError) else type(error).__name__
