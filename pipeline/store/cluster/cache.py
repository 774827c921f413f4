"""A node's cache of one store: the `Origin` behind its `Layout`. Like a `Store`, it is used by one thread at a time.

The cache has a lock of its own, held only while its files change. So a reader can catch up while a writer of
the same node holds the store's lock, or waits for it.
"""

import itertools
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from afterturn.contracts.changes import Entry, Record
from afterturn.contracts.errors import Conflict, InvalidInput, LockTimeout
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.disk import read_file, writing_to
from afterturn.pipeline.home.paths import SHADOW, make_folder
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.erased_jobs import ErasedJobs, clear_cluster_jobs
from afterturn.pipeline.ledger.shared_outbox import SharedOutbox
from afterturn.pipeline.store import journal, rewrite
from afterturn.pipeline.store.cluster import folder, rewrites, snapshots, whole_stores
from afterturn.pipeline.store.cluster.rows import Piece, State, StoreRows
from afterturn.pipeline.store.layout import Layout

if TYPE_CHECKING:
    from afterturn.pipeline.home.postgres.database import Database

_HISTORY = ".afterturn/history/"
_OUTBOX = "../../outbox/"


def cached_layout(database: "Database", settings: Settings, root: Path) -> Layout:
    """The layout of a store, or of a shadow store, whose folder is a cache."""
    name = root.parent.parent.name + SHADOW if root.parent.name == ".afterturn" else root.name
    cache = Cache(database, settings, name, root)
    layout = Layout(root, cache)
    layout.lock = cache.lock_file("writer")
    return layout


class Cache:
    def __init__(self, database: "Database", settings: Settings, name: str, root: Path) -> None:
        self.rows = StoreRows(database, name)
        self._settings = settings
        self._layout = Layout(root)
        self._seen: State | None = None
        """The state at this thread's last look."""
        self._locked_at: State | None = None
        """While the store's lock is held: the head on which the holder's plans rest."""
        self._release: Callable[[], object] | None = None
        """Set while the folder is held against eviction."""
        # A shadow's folder lies in its live store's, and follows that store's settings.
        live = name.removesuffix(SHADOW)
        self._live = Cache(database, settings, live, root.parent.parent) if live != name else None

    @property
    def handovers(self) -> "_Handovers":
        return _Handovers(self)

    def lock_file(self, purpose: str) -> Path:
        """Outside the store's folder, which may be replaced at any time."""
        with writing_to(self._settings.home):
            locks_folder = make_folder(make_folder(self._settings.home, "run"), "store-locks")
        return Path(locks_folder, f"{self.rows.name}+{purpose}")

    def hold(self) -> None:
        if self._release:
            return
        with writing_to(self._settings.home):
            path = (self._live or self).lock_file("use")
            if (lock := locks.acquire(path, self._settings.lock_seconds, shared=True)) is None:
                raise LockTimeout(f"another process is still evicting store {self.rows.name}")
        self._release = weakref.finalize(self, lock.close)
        lock.beat()  # Eviction takes the file's time for that of the last use.

    def release(self) -> None:
        if self._release:
            self._release()
            self._release = None

    def catch_up(self, *, create: bool = False) -> bool:
        if self._live:
            self._live.catch_up(create=create)
        state = self.rows.state()
        if state is None and self._layout.root.exists():
            self.drop()
        if state is None and create:
            self.rows.create()
        elif state is None or state == (folder.read_position(self._layout) or [None])[0]:
            self._seen = state
            return state is not None
        with self._files_locked():
            self._update_files()
        return self._seen is not None

    def drop(self) -> None:
        """Remove the folder. Its next use fills it again."""
        with self._files_locked():
            self._require_no_stored_data()
            folder.remove(self._layout)

    def drop_if_void(self) -> bool:
        """Remove the folder if history was rewritten since it was filled. Returns whether it did."""
        with self._files_locked():
            folder.remove_leftovers(self._layout)
            state = self.rows.state()
            if not self._layout.root.exists() or (
                state and folder.is_of_generation(self._layout, state.generation)
            ):
                return False
            self._require_no_stored_data()
            folder.remove(self._layout)
            return True

    def wait_for_fill(self) -> None:
        with self._files_locked():
            pass

    @contextmanager
    def locked(self, seconds: float) -> Iterator[None]:
        with self.rows.database.locked(self.rows.lock_name, seconds) as acquired:
            if not acquired:
                raise LockTimeout(
                    f"another node has held the lock of store {self.rows.name} for over {seconds:g} s"
                )
            self.catch_up(create=True)
            self._locked_at = self._seen
            try:
                yield
            finally:
                self._locked_at = None

    def recorded(self, number: int) -> bytes | None:
        return self.rows.recorded(number, self.seen().generation)

    def append(self, entry: Entry, record: Record, lines: Mapping[str, bytes]) -> None:
        pieces = [Piece(change.path, 0, change.after) for change in record.changes]
        pieces += [Piece(added.path, added.offset, lines[added.path]) for added in record.appends]
        with self._changing(entry) as state:
            self.rows.add_commit(entry, record)
            self.rows.put(state.version, pieces)
        self.catch_up()

    def rewrite(
        self,
        entry: Entry,
        record: Record,
        files: Mapping[str, bytes | None],
        leftovers: ErasedJobs,
        update_index: Callable[[], None] | None,
    ) -> None:
        records = {int(Path(path).stem): data for path, data in files.items() if path.startswith(_HISTORY)}
        deliveries = {Path(path).name: data for path, data in files.items() if path.startswith(_OUTBOX)}
        own = {path: data for path, data in files.items() if not path.startswith((_HISTORY, _OUTBOX))}
        with self._changing(entry, rewrites=True) as state:
            self.rows.add_commit(entry, record)
            self.rows.replace_records(records)
            self.rows.replace_files(state.version, own)
            self.rows.delete_derived()
            SharedOutbox(self._settings, self.rows.database).rewrite(deliveries)
            if rewrite.ends_work_under_way(record):
                self.rows.delete_work_under_way()
            clear_cluster_jobs(self.rows.database, self.rows.name, leftovers)
            rewrites.announce(self.rows.database, self.rows.name)
        # Other nodes fill their folders anew. This one knows what changed, and can keep its index.
        with self._files_locked():
            reached, length = folder.read_position(self._layout) or (None, 0)
            if reached and (reached.version + 1, reached.head_hash) == (state.version, entry.previous):
                self._layout.erasing.mkdir(0o700, exist_ok=True)
                for path, data in own.items():
                    folder.write_whole(self._layout, path, data)
                length = folder.write_at(self._layout.journal, length, [journal.line(entry)])
                self._seen = state
                rewrite.clear_derived(self._layout, record, update_index)
                folder.write_position(self._layout, state, length)
            else:
                self._update_files()

    def keep(self, path: str, data: bytes | None) -> None:
        with nullcontext() if self._locked_at else self.locked(self._settings.lock_seconds):
            with self._changing(None) as state:
                self.rows.put(state.version, [Piece(path, 0, data)])
            self.catch_up()

    def restore(self, paths: Iterable[str]) -> None:
        paths = list(paths)
        with self._files_locked(), self.rows.database.transaction(snapshot=True):
            self._update_files()
            # A name that is not UTF-8 cannot be in the database.
            stored = self.rows.whole_files(
                path for path in paths if path.encode(errors="ignore").decode() == path
            )
            for path in paths:
                if read_file(self._layout.root / path) != stored.get(path):
                    folder.write_whole(self._layout, path, stored.get(path))

    def download(self, root: Path) -> None:
        whole_stores.download(self.rows, root)

    def upload(self, root: Path, paths: Iterable[str]) -> None:
        whole_stores.upload(self.rows, self._locked_at, Layout(root), paths)
        self.catch_up()

    def discard_snapshots(self) -> None:
        snapshots.discard(self.rows)

    def delete(self) -> None:
        self.rows.delete()
        self.drop()

    def seen(self) -> State:
        if self._seen is None:
            self.catch_up()
        if self._seen is None:
            raise Conflict(f"store {self.rows.name} was deleted meanwhile")
        return self._seen

    @contextmanager
    def _changing(self, entry: Entry | None, *, rewrites: bool = False) -> Iterator[State]:
        if self._locked_at is None:
            raise RuntimeError("a store changes only under its lock")
        with self.rows.changing(self._locked_at, entry, rewrites=rewrites) as state:
            yield state
        self._locked_at = state

    @contextmanager
    def _files_locked(self) -> Iterator[None]:
        """The connection comes first. The other way round, threads that each have one of the two could deadlock."""
        with self.rows.database.connection(), writing_to(self._layout.root):
            if (lock := locks.acquire(self.lock_file("cache"), self._settings.lock_seconds)) is None:
                raise LockTimeout(f"another process is still fetching store {self.rows.name}")
            with lock:
                yield

    def _update_files(self) -> None:
        with self.rows.database.transaction(snapshot=True):
            state, position = self.rows.state(), folder.read_position(self._layout)
            if state and not (position and self._follow(*position, state)):
                self._fill(state)
        self._seen = state

    def _follow(self, reached: State, length: int, state: State) -> bool:
        """Fetch what is new. False if the folder is not an earlier state of the store, and so is void.

        That is so after an erasure, and after the database was restored from a dump or a standby that was behind.
        """
        if reached == state:
            return True
        if reached.generation != state.generation or reached.version >= state.version:
            return False
        lines = list(self.rows.lines_after(reached.head))
        if (Entry.model_validate_json(lines[0]).previous if lines else state.head_hash) != reached.head_hash:
            return False
        # The journal after the files, because the index follows the journal.
        folder.write_pieces(self._layout, self.rows.pieces_after(reached.version))
        folder.write_position(self._layout, state, folder.write_at(self._layout.journal, length, lines))
        return True

    def _fill(self, state: State) -> None:
        """Build a new folder aside, so that nobody reads half of it."""
        self._require_no_stored_data()
        make_folder(self._settings.home, "stores")
        new = folder.start_anew(self._layout)
        folder.write_pieces(new, self.rows.pieces_after(0))
        folder.write_position(new, state, folder.write_at(new.journal, 0, self.rows.lines_after(0)))
        snapshots.install(self.rows, new)
        folder.put_in_place(self._layout, new)

    def _require_no_stored_data(self) -> None:
        """A folder that is no cache may be a store from before the cluster, and its only copy."""
        layout = self._layout
        if layout.cached.exists() or self._live:
            return
        last = journal.head(layout)[0] if layout.journal.exists() else None
        by_hand = itertools.chain(layout.root.glob("memories/*"), layout.root.glob("skills/*"))
        if not self.rows.holds(last) if last else any(by_hand):
            raise InvalidInput(f"{layout.root} holds data that the database lacks; run `afterturn migrate`")


class _Handovers:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def save(self, by_job: Mapping[str, bytes]) -> None:
        self._cache.rows.save_handovers(by_job, self._cache.seen().generation)

    def load(self, jobs: Iterable[str]) -> Mapping[str, bytes]:
        return self._cache.rows.handovers(jobs)

    def stamps(self, jobs: Iterable[str]) -> Mapping[str, object]:
        return self._cache.rows.handovers(jobs, hashed=True)

    def delete(self, jobs: Iterable[str]) -> None:
        self._cache.rows.delete_handovers(jobs)
