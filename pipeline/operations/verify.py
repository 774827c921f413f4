"""Checking a store's journal, history, sources, files and index against one another."""

import sqlite3
from collections.abc import Iterator

from afterturn.contracts.changes import Append, Record
from afterturn.contracts.errors import DiskUnavailable, StoreDamaged
from afterturn.contracts.events import Source
from afterturn.contracts.results import Verification
from afterturn.pipeline.home.disk import read_file, writing_to
from afterturn.pipeline.home.ids import content_hash
from afterturn.pipeline.store import journal, traces
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.dropped_sources import dropped_evidence
from afterturn.pipeline.store.edits import notice_edits
from afterturn.pipeline.store.layout import Layout, message_key
from afterturn.pipeline.store.queries import integrity
from afterturn.pipeline.store.store import Store

_REINDEX = "run `afterturn reindex`"


def verify(store: Store) -> Verification:
    """Check the store under its lock, so that no commit is seen half written."""
    result = Verification(store=store.name)
    try:
        with writing_to(store.layout.root):
            store.layout.prepare()
        # Read before the lock is taken, which brings the index in line and would hide a truncated journal.
        indexed = _last_indexed_commit(store)
        with store.holding_still():
            audit = _Audit(store.layout)
            damage = list(audit.journal_damage())
            if indexed > audit.commits:
                damage.append(f"the journal ends at commit {audit.commits}, and once had {indexed}")
            edits = notice_edits(store)
            damage += _index_damage(store, audit)
            damage += [f"{path}: {fault}" for path, fault in store.catalog.broken_files().items()]
            damage += _evidence_damage(store, audit, edits)
            memories = integrity.count_rows(store.catalog, "memories")
    except StoreDamaged as error:
        return result.but(damage=[str(error)])
    except sqlite3.DatabaseError as error:
        return result.but(damage=[f"the index is corrupt ({error}); {_REINDEX}"])
    return result.but(
        commits=audit.commits, memories=memories, messages=audit.messages, damage=damage, edits=edits
    )


def _last_indexed_commit(store: Store) -> int:
    try:
        return store.catalog.last_commit()
    except DiskUnavailable:
        return 0


class _Audit:
    """Replays the journal from the start, without relying on the index."""

    def __init__(self, layout: Layout) -> None:
        self.commits = 0
        self.messages = 0
        self.hashes: dict[str, str] = {}
        self._layout = layout
        self._trace_sizes: dict[str, int] = {}

    def journal_damage(self) -> Iterator[str]:
        chained, end = journal.ORIGIN, 0
        jobs: set[str] = set()
        hashes = journal.record_hashes(self._layout)
        for entry, end in journal.entries(self._layout):  # noqa: B007 (the last `end` is used below)
            self.commits += 1
            if (entry.number, entry.previous, entry.hash) != (
                self.commits,
                chained,
                journal.chain_hash(entry),
            ):
                yield str(journal.damaged(self._layout, f"was altered at commit {self.commits}"))
            if jobs.intersection(entry.jobs):
                yield f"commit {entry.id} applies a job a second time"
            jobs.update(entry.jobs)
            chained = entry.hash
            if hashes[entry.number] == journal.NO_RECORD:
                continue
            recorded = journal.read_recorded(self._layout, entry.number)
            if recorded is None or content_hash(recorded) != hashes[entry.number]:
                yield f"the record of commit {entry.id} is {'missing' if recorded is None else 'altered'}"
            if record := journal.record(self._layout, entry.number):
                yield from self._follow(record)
        if end != self._layout.journal.stat().st_size:
            yield "the journal ends in bytes that belong to no commit"
        for path, size in self._trace_sizes.items():
            if (self._layout.root / path).exists() and (self._layout.root / path).stat().st_size > size:
                yield f"{path} ends in lines that belong to no commit"

    def _follow(self, record: Record) -> Iterator[str]:
        for change in record.changes:
            if change.after is None:
                self.hashes.pop(change.path, None)
            else:
                self.hashes[change.path] = content_hash(change.after)
        for append in record.appends:
            if not self._intact(append, record.salt):
                yield f"{append.path} is missing or altered from byte {append.offset}"

    def _intact(self, append: Append, salt: str) -> bool:
        data = traces.appended(self._layout, append)
        self.messages += sum(isinstance(item, Source) for item in traces.parse(data))
        self._trace_sizes[append.path] = append.offset + append.length
        return content_hash(data, salt) == append.hash


def _index_damage(store: Store, audit: _Audit) -> Iterator[str]:
    if not integrity.is_readable(store.catalog):
        yield f"the index is corrupt; {_REINDEX}"
    if integrity.committed_hashes(store.catalog) != audit.hashes:
        yield f"the index disagrees with the journal; {_REINDEX}"
    if (indexed := integrity.count_rows(store.catalog, "messages")) != audit.messages:
        yield f"the index has {indexed} messages and the sources have {audit.messages}; {_REINDEX}"
    for path, indexed_hash in integrity.indexed_hashes(store.catalog).items():
        if content_hash(read_file(store.layout.root / path) or b"") != indexed_hash:
            yield f"{path} is not as the index has it; {_REINDEX}"


def _evidence_damage(store: Store, audit: _Audit, edits: list[str]) -> Iterator[str]:
    # A store cloned from Git has its memories without their sources, which are never committed there.
    if not audit.messages:
        return
    orphans = integrity.paths_citing_missing_messages(store.catalog)
    for path in orphans:
        if path not in edits and not _lacks_only_dropped_messages(store.catalog, path):
            yield f"{path} cites a message that the store lacks"


def _lacks_only_dropped_messages(catalog: Catalog, path: str) -> bool:
    memory = next(catalog.memories("path = ?", path))
    dropped = dropped_evidence(catalog, memory)
    return bool(dropped) and all(
        one in dropped or catalog.arrival(*message_key(one)) for one in memory.sources
    )
