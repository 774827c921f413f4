"""One store. It has any number of readers and one writer at a time, and every change is an atomic commit."""

import copy
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from afterturn.contracts.changes import Change, ChangeSet, Entry, Record
from afterturn.contracts.errors import Conflict, DiskUnavailable, InvalidInput, LockTimeout
from afterturn.contracts.memories import Memory
from afterturn.contracts.queries import Filter
from afterturn.contracts.users import Reader, Sharing
from afterturn.pipeline.home import locks, metrics
from afterturn.pipeline.home.disk import read_file, writing_to
from afterturn.pipeline.home.ids import content_hash
from afterturn.pipeline.store import folder_stamps, journal, memory_file, traces
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.commit import commit, recover
from afterturn.pipeline.store.cues import write_cues
from afterturn.pipeline.store.handovers import HandoverFiles
from afterturn.pipeline.store.index import Index
from afterturn.pipeline.store.layout import FORMAT, SCHEMA_FILE, Layout
from afterturn.pipeline.store.origin import Handovers
from afterturn.pipeline.store.ownership import for_reader
from afterturn.pipeline.store.queries.activity import last_erasure
from afterturn.pipeline.store.summary_files import SUMMARIES
from afterturn.pipeline.store.tombstones import without_erased

T = TypeVar("T")


class Store:
    """Not to be shared between threads: get one from `Stores`."""

    def __init__(
        self, root: Path, lock_seconds: float = 30, layout_of: Callable[[Path], Layout] = Layout
    ) -> None:
        self.name = root.name
        self.layout = layout_of(root)
        self._layout_of = layout_of
        self.index = Index(self.layout, lock_seconds)
        self.catalog = Catalog(self.index)
        self._lock_seconds = lock_seconds

    @property
    def sharing(self) -> Sharing:
        return self.catalog.sharing

    @cached_property
    def handovers(self) -> Handovers:
        return self.layout.origin.handovers if self.layout.origin else HandoverFiles(self.layout)

    def seen_by(self, reader: Reader, only: Filter | None = None) -> "Store":
        """The store with a catalog that shows only what the reader may see and has not expired. For reading only."""
        seen = copy.copy(self)
        seen.catalog = self.catalog.within(for_reader(reader, self.sharing)).unexpired().matching(only)
        return seen

    def exists(self) -> bool:
        """In a cluster, this also brings the store's files up to date."""
        return self.layout.origin.catch_up() if self.layout.origin else self.layout.root.is_dir()

    def being_written(self) -> bool:
        return locks.holder(self.layout.lock) is not None

    def refresh_without_waiting(self) -> None:
        """Like `refresh`, but while another is writing the store or its index, the index stays as it is.

        A writer indexes its commit before it reports it, so nothing that was reported as done is missed.
        Call it after `exists`.
        """
        self.index.close_if_replaced()
        if self.layout.origin:
            self._recover_and_catch_up()  # Nobody here has indexed what another node reported as done.
        elif not (self.layout.index.exists() and self.layout.prepare() == FORMAT and self._indexed()):
            self.refresh()
        elif (self.layout.interrupted() or not self.index.is_current()) and not self.being_written():
            with self.index.unless_locked():
                self.refresh()

    def read_consistently(self, read: Callable[[], T]) -> T:
        """Run a read of several queries, and run it again if an erasure took rows from under it."""
        while True:
            before = last_erasure(self.catalog)
            try:
                result = read()
            except Exception:
                if not self._was_erased_from(before):
                    raise
            else:
                if not self._was_erased_from(before):
                    return result

    def _was_erased_from(self, before: int) -> bool:
        self.index.close_if_replaced()
        if not self._indexed():
            self.refresh()
        return last_erasure(self.catalog) != before

    def _indexed(self) -> bool:
        try:
            return self.catalog.query("SELECT 1 FROM position").fetchone() is not None
        except DiskUnavailable:
            return False

    def refresh(self) -> None:
        """Make the catalog current for reading, without the store's lock unless it needs an upgrade."""
        if self.layout.origin:
            self.layout.origin.catch_up(create=True)
        with writing_to(self.layout.root):
            if self.layout.prepare() < FORMAT:
                with self.writing():
                    pass
        try:
            self._recover_and_catch_up()
        except journal.JournalDamaged:
            # Readers go on with what was indexed. Writers are refused, and `status` reports the damage.
            if not self._indexed():
                raise

    def _recover_and_catch_up(self) -> None:
        try:
            with writing_to(self.layout.root):
                if self.layout.interrupted() and (lock := locks.acquire(self.layout.lock)):
                    with lock:
                        recover(self.layout)
                self.index.catch_up()
        except DiskUnavailable:
            self.index.use_stand_in()

    @contextmanager
    def holding_still(self) -> Iterator[None]:
        """Keep writers out while the whole store is read. Unlike `writing`, it works if the disk refuses writes."""
        with ExitStack() as held:
            try:
                held.enter_context(self.writing())
            except DiskUnavailable:
                self.refresh()  # First, because it may take the lock to finish a commit.
                if self.layout.lock.exists():
                    if (lock := locks.acquire(self.layout.lock, self._lock_seconds, read_only=True)) is None:
                        raise LockTimeout(f"another process holds the lock of store {self.name}") from None
                    held.enter_context(lock)
                journal.require_end(self.layout)
                self.refresh()
            yield

    @contextmanager
    def writing(self) -> Iterator["Writer"]:
        """Hold the store's lock. Creates or upgrades the store, and ends any commit that a crash left under way."""
        with writing_to(self.layout.root):
            if self.live is not self and self.live.layout.prepare() < FORMAT:
                self.live.refresh()  # First, because its upgrade may remove this shadow.
            outdated = self.layout.prepare() < FORMAT
            if (lock := locks.acquire(self.layout.lock)) is None:
                asked = time.monotonic()
                lock = locks.acquire(self.layout.lock, self._lock_seconds)
                metrics.observe("lock_wait", seconds=time.monotonic() - asked)
            if lock is None:
                raise LockTimeout(
                    f"process {locks.holder(self.layout.lock)} has held the lock of store {self.name} for "
                    f"over {self._lock_seconds:g} s; if it is paused, resume or end it"
                )
            origin = self.layout.origin
            with lock, origin.locked(self._lock_seconds) if origin else nullcontext():
                lock.record_holder()
                self.index.close_stand_in()
                crashed = self.layout.interrupted()
                recover(self.layout)
                if outdated:
                    from afterturn.pipeline.store.migrations import upgrade  # It is built on this module.

                    upgrade(self)
                self.index.catch_up()
                self._enlarge_index_pages()
                if crashed:
                    write_cues(self.layout, self.index)
                yield (writer := Writer(self))
        if writer.unindexed:
            self.update_index_unlocked(cues=_changes_cues(writer.unindexed))

    def _enlarge_index_pages(self) -> None:
        """Once in an index's life. If the disk is full or the index is being updated, a later writer does it."""
        if self.index.has_outgrown_its_pages() and (lock := locks.acquire(self._erasure_lock_file)):
            with lock, suppress(DiskUnavailable), writing_to(self.layout.root):
                self.index.enlarge_pages()

    def update_index(self, *, cues: bool) -> None:
        """Update the index, and `MEMORY.md` if asked. A full disk here does not fail the commit before it."""
        with suppress(DiskUnavailable), writing_to(self.layout.root):
            self.index.catch_up()
            if cues:
                write_cues(self.layout, self.index)

    def update_index_unlocked(self, *, cues: bool) -> None:
        """The same after the lock is released. If it fails, the next reader or the sweeper does it."""
        with (
            suppress(LockTimeout, DiskUnavailable),
            writing_to(self.layout.root),
            self.erasure_lock(shared=True),
        ):
            self.update_index(cues=cues)

    @property
    def live(self) -> "Store":
        """This store or, if it is a shadow store, the one that it rebuilds, whose erasures apply to both."""
        return self._rebuilds or self

    @cached_property
    def _rebuilds(self) -> "Store | None":
        """Never the store itself: a reference cycle would keep its index open after its last use."""
        around = Layout(self.layout.root.parent.parent)
        is_shadow = around.private == self.layout.root.parent
        return Store(around.root, self._lock_seconds, self._layout_of) if is_shadow else None

    @property
    def _erasure_lock_file(self) -> Path:
        return self.live.layout.private / "erasure.lock"

    def erasure_lock(self, *, shared: bool) -> locks.FileLock:
        """An erasure takes it exclusively. Anything that writes text without the store's lock takes it shared."""
        if lock := locks.acquire(self._erasure_lock_file, self._lock_seconds, shared=shared):
            return lock
        raise LockTimeout(f"an erasure or a paused worker keeps store {self.live.name} locked")

    def for_display(self, memory: Memory) -> Memory:
        """A memory as results show it: as its reader sees it, with an absolute path, and expired once it is due."""
        # A change reads the whole store, and its result must not quote an expired message either.
        memory = (self.catalog if self.catalog.now else self.catalog.unexpired()).as_seen(memory)
        now = datetime.now(UTC)
        is_over = memory.overdue(now.date()) or (memory.status == "active" and memory.has_expired(now))
        status = "expired" if is_over else memory.status
        return memory.but(path=f"{self.layout.root}/{memory.path}", status=status)


class Writer:
    """Makes commits. It exists only while the store's lock is held."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._layout = store.layout
        self._catalog = store.catalog
        self.unindexed: Record | None = None
        """The last commit, if it is to be indexed after the lock."""

    def commit(self, plan: ChangeSet, *, last: bool = False) -> Entry | None:
        """None if there was nothing to do. On `Conflict` nothing of the plan is applied: plan again.

        With `last`, the caller reads nothing more under this lock, so indexing can wait until it is free.
        """
        live = self._store.live
        if live is self._store:
            return self._commit(without_erased(self._catalog, plan), last)
        with live.erasure_lock(shared=True):
            live.refresh()
            return self._commit(without_erased(live.catalog, plan))

    def _commit(self, plan: ChangeSet, last: bool = False) -> Entry | None:
        if covered := self._catalog.covered(plan.jobs):
            if covered == set(plan.jobs):
                return None
            raise Conflict("another commit covered some of these jobs")
        written = {memory.path for memory in plan.memories}
        paths = [*written, *plan.files]
        for path in paths:
            inside = (
                path.startswith(("memories/", "skills/", ".afterturn/skills/", SUMMARIES))
                and "/../" not in f"{path}/"
            )
            if not (inside or path == SCHEMA_FILE):
                raise InvalidInput("a commit may write only memories, skills, summaries and the schema")
        current = self._read({*paths, *plan.expected})
        self._adopt(current)
        if any(_hash(data) != plan.expected.get(path) for path, data in current.items()):
            raise Conflict("a file changed after the plan was made")
        after = {m.path: memory_file.render(_with_own_fields(m, current[m.path])) for m in plan.memories}
        changes = [
            Change(path=path, before=current[path], after=data)
            for path, data in {**plan.files, **after}.items()
            if data != current[path]
        ]
        if not (changes or plan.sources or plan.dropped):
            return None
        return self._apply(plan, changes, last)

    def adopt_edits(self, paths: Iterable[str]) -> Entry | None:
        """Make what people did to these files a commit of its own."""
        return self._adopt(self._read([*paths]))

    def _read(self, paths: Collection[str]) -> dict[str, bytes | None]:
        """In a cluster, the files are only copies, so one that was edited is first put back."""
        current = {path: read_file(f"{self._layout.root}/{path}") for path in paths}
        if self._layout.origin and (edited := [change.path for change in self._edits(current)]):
            self._layout.origin.restore(edited)
            current |= {path: read_file(f"{self._layout.root}/{path}") for path in edited}
        return current

    def _adopt(self, current: dict[str, bytes | None]) -> Entry | None:
        changes = self._edits(current)
        return self._apply(ChangeSet(stage="edit", summary="Edited by hand"), changes) if changes else None

    def _edits(self, current: dict[str, bytes | None]) -> list[Change]:
        changes = []
        for path, data in current.items():
            row = self._catalog.query("SELECT hash, number FROM committed WHERE path = ?", path).fetchone()
            if _hash(data) != (row and row["hash"]):
                record = row and journal.record(self._layout, row["number"])
                before = next((c.after for c in record.changes if c.path == path), None) if record else None
                changes.append(Change(path=path, before=before, after=data))
        return changes

    def _apply(self, plan: ChangeSet, changes: list[Change], last: bool = False) -> Entry:
        with folder_stamps.committing(self._store.index, [change.path for change in changes]):
            entry, record = commit(self._layout, plan, changes, traces.render(plan.sources))
        if last:
            self.unindexed = record
        else:
            self._store.update_index(cues=_changes_cues(record))
        return entry


def _changes_cues(record: Record) -> bool:
    return bool(record.changes) or record.number == 1


def _hash(data: bytes | None) -> str | None:
    return None if data is None else content_hash(data)


def _with_own_fields(memory: Memory, before: bytes | None) -> Memory:
    """The index leaves out frontmatter that a person added, so a rewrite takes it from the file."""
    if before is None:
        return memory
    try:
        return memory.but(extra=memory_file.parse(before, memory.path).extra)
    except InvalidInput:
        return memory
