"""Rewriting commit records and source traces without what retention drops. Nothing here writes.

Of the commits up to the horizon, three things stay:

- The last version of each file, from which the later commits start. `verify`, `revert` and `known_at` need it.
- The entries of the change feed, which hold only ids, so that no consumer misses a change.
- The versions of a memory that a person edited, while it or one of its messages is in the store. They tell recall
  and re-consolidation which words were withdrawn.
"""

from collections.abc import Sequence

from afterturn.contracts.changes import Append, Change, Dropped, Record
from afterturn.contracts.errors import StoreDamaged
from afterturn.contracts.events import Source
from afterturn.pipeline.home.ids import content_hash
from afterturn.pipeline.operations.erasure.records import identity
from afterturn.pipeline.operations.erasure.selection import Item
from afterturn.pipeline.store import journal, traces
from afterturn.pipeline.store.feed.reading import entries_by_commit
from afterturn.pipeline.store.layout import message_key, session_key, source_path
from afterturn.pipeline.store.memory_file import parsed
from afterturn.pipeline.store.queries import old_data
from afterturn.pipeline.store.store import Store


class HistoryPruner:
    def __init__(self, store: Store, items: Sequence[Item], through: int) -> None:
        """Drops these messages and outcomes, and the changes of the commits up to number `through`."""
        self.hashes: dict[int, str] = {}
        """The hashes of the rewritten records, by commit number."""
        self.files: dict[str, bytes | None] = {}
        """New contents, by path from the store's root. None deletes the file."""
        self._store, self._layout, self._through = store, store.layout, through
        self._items = set(map(identity, items))
        self._messages = {message_key(item) for item in items if isinstance(item, Source)}
        self._sessions = {session for session, _ in self._messages}
        self._traces = {source_path(item.session): bytearray() for item in items}
        self._last_changes = old_data.last_changes(store.catalog, through)
        self._feed = entries_by_commit(store.catalog, range(1, through + 1))
        self._edited = self._edited_paths()
        for number, expected in journal.record_hashes(self._layout).items():
            if expected != journal.NO_RECORD and (items or number <= through):
                self._rewrite(number, expected)
        self.files |= {path: bytes(trace) or None for path, trace in self._traces.items()}

    def _rewrite(self, number: int, expected: str) -> None:
        path = self._layout.record(number)
        data = journal.read_recorded(self._layout, number) or b""
        if content_hash(data) != expected:
            raise self._damaged()
        record = Record.model_validate_json(data)
        left = record.but(
            appends=[kept for append in record.appends if (kept := self._kept_lines(append, record.salt))],
            dropped=[refused for refused in record.dropped if self._is_kept(refused)],
        )
        if number <= self._through:
            left = self._without_history(left)
        name = str(path.relative_to(self._layout.root))
        is_empty = not (left.changes or left.appends or left.dropped or left.feed or left.burial)
        if is_empty and (number <= self._through or left != record):
            self.files[name], self.hashes[number] = None, journal.NO_RECORD
        elif left != record:
            self.files[name] = recorded = journal.recorded(left)
            self.hashes[number] = content_hash(recorded)

    def _without_history(self, record: Record) -> Record:
        changes = [kept for change in record.changes if (kept := self._kept_change(change, record.number))]
        if changes == record.changes:
            return record.but(dropped=[])
        return record.but(changes=changes, dropped=[], summary="", feed=self._feed.get(record.number, []))

    def _kept_change(self, change: Change, number: int) -> Change | None:
        if change.path in self._edited:
            return change
        is_last_version = change.after is not None and self._last_changes[change.path] == number
        return change.but(before=None) if is_last_version else None

    def _edited_paths(self) -> set[str]:
        catalog, paths = self._store.catalog, set()
        for number in old_data.commits_by_people(catalog, self._through):
            record = journal.record(self._layout, number)
            for change in record.changes if record else ():
                for memory in (parsed(change.path, data) for data in (change.before, change.after) if data):
                    cited = set(map(message_key, memory.sources)) - self._messages if memory else set()
                    if memory and (catalog.memory(memory.id) or any(catalog.arrival(*key) for key in cited)):
                        paths.add(change.path)
        return paths

    def _is_kept(self, refused: Dropped) -> bool:
        """A refused candidate repeats its messages. One that cites none that stay may repeat any of its session."""
        session = session_key(refused.session, refused.user)
        if session not in self._sessions:
            return True
        cited = [(session, citation.message) for citation in refused.candidate.citations]
        return bool(cited) and all(
            key not in self._messages and self._store.catalog.arrival(*key) for key in cited
        )

    def _kept_lines(self, append: Append, salt: str) -> Append | None:
        if (trace := self._traces.get(append.path)) is None:
            return append
        data = traces.appended(self._layout, append)
        if content_hash(data, salt) != append.hash:
            raise self._damaged()
        lines = (line + b"\n" for line in data.split(b"\n")[:-1])
        kept = b"".join(line for line in lines if self._items.isdisjoint(map(identity, traces.parse(line))))
        if not kept:
            return None
        trace += kept
        return append.but(offset=len(trace) - len(kept), length=len(kept), hash=content_hash(kept, salt))

    def _damaged(self) -> StoreDamaged:
        """Rewriting a damaged file would hide the damage."""
        return StoreDamaged(
            f"store {self._store.name} is damaged, so retention waits; see `afterturn verify`"
        )
