"""Rewriting commit records and source traces without the erased data.

Damage from before the erasure is preserved, so that `verify` still reports it.
"""

from collections.abc import Set

from afterturn.contracts.changes import Append, Change, Dropped, Record
from afterturn.contracts.erasure import Target
from afterturn.pipeline.home.ids import content_hash
from afterturn.pipeline.operations.erasure.feed import FeedEraser
from afterturn.pipeline.operations.erasure.scope import Scope
from afterturn.pipeline.operations.erasure.selection import Item
from afterturn.pipeline.operations.erasure.versions import FileEraser
from afterturn.pipeline.store import journal, traces
from afterturn.pipeline.store.layout import source_path
from afterturn.pipeline.store.ownership import owner_of
from afterturn.pipeline.store.queries.past_records import record_hash
from afterturn.pipeline.store.store import Store

_SUMMARY = "Rewritten by an erasure"


def identity(item: Item) -> tuple[str, str | None, str, str | None]:
    """A key that tells one message or outcome from all others."""
    return item.session, item.user, item.event, getattr(item, "id", None)


def _session_of(item: Item | Dropped) -> tuple[str, str | None, str | None]:
    """A key that separates the owners who share one session name."""
    return item.session, item.user, None if item.user else owner_of(item)


class HistoryEraser:
    def __init__(
        self, store: Store, scope: Scope, target: Target, sessions: Set[str], erased: list[Item]
    ) -> None:
        self.hashes: dict[int, str] = {}
        """The hashes of the rewritten records, by commit number."""
        self.records: dict[str, bytes | None] = {}
        self.traces = {source_path(session): bytearray() for session in sessions}
        self.rewritten: list[tuple[Record, Record]] = []
        """Each record in the scope, before and after."""
        self.lost_records = False
        """Whether any was missing or unreadable, so that nobody can say what it held."""
        self._catalog, self._layout, self._scope = store.catalog, store.layout, scope
        self._target = target
        self._sessions = sessions
        self._erased = set(map(identity, erased))
        self._touched = set(map(_session_of, erased))

    def rewrite(self, versions: FileEraser, feed: FeedEraser) -> None:
        """Fill `records`, `hashes` and `traces` with the new contents of all that changes."""
        for number in sorted(self._scope.commits):
            path = self._layout.record(number)
            if (data := journal.read_recorded(self._layout, number)) is None:
                self.lost_records = True
                continue
            name = str(path.relative_to(self._layout.root))
            if (record := self._scope.record(number)) is None:
                self.records[name], self.lost_records = None, True
                continue
            left = self._after_erasure(record, versions, feed)
            self.rewritten.append((record, left))
            if left != record:
                self.records[name] = recorded = journal.recorded(left)
                # A record that was tampered with keeps its old hash, so that `verify` still notices.
                if content_hash(data) == record_hash(self._catalog, number):
                    self.hashes[number] = content_hash(recorded)

    def append(self, path: str, data: bytes, salt: str) -> Append:
        trace = self.traces[path]
        trace += data
        return Append(
            path=path, offset=len(trace) - len(data), length=len(data), hash=content_hash(data, salt)
        )

    def _after_erasure(self, record: Record, versions: FileEraser, feed: FeedEraser) -> Record:
        changes = [
            Change(
                path=c.path,
                before=versions.after_erasure(c.path, c.before),
                after=versions.after_erasure(c.path, c.after),
            )
            if c.path in self._scope.paths
            else c
            for c in record.changes
        ]
        left = record.but(
            changes=[change for change in changes if change.before != change.after],
            appends=[
                kept for append in record.appends if (kept := self._append_after_erasure(append, record.salt))
            ],
            dropped=[refused for refused in record.dropped if not self._is_erased(refused)],
        )
        if left.changes != record.changes or feed.alters(record.number):
            left = left.but(feed=feed.of_commit(record.number))
        names = filter(None, (self._target.session, self._target.user) if self._sessions else ())
        lost = (left.changes, left.dropped) != (record.changes, record.dropped) or (
            sum(a.length for a in left.appends) < sum(a.length for a in record.appends)
        )
        if lost or self._target.everything or any(name in record.summary for name in names):
            return left.but(summary=record.summary and _SUMMARY)
        return left

    def _is_erased(self, refused: Dropped) -> bool:
        """A dropped candidate need not cite its source, so all dropped candidates of an affected session are
        erased.
        """
        target = self._target
        if target.everything or _session_of(refused) in self._touched:
            return True
        named = target.session in (None, refused.session) and target.user in (None, refused.user)
        return named and not target.is_single_item

    def _append_after_erasure(self, append: Append, salt: str) -> Append | None:
        if append.path not in self.traces:
            return None if self._target.everything else append
        data = traces.appended(self._layout, append)
        kept = b"".join(
            line + b"\n"
            for line in data.split(b"\n")
            if any(identity(item) not in self._erased for item in traces.parse(line + b"\n"))
        )
        if not kept:
            return None
        left = self.append(append.path, kept, salt)
        return left if content_hash(data, salt) == append.hash else left.but(hash=append.hash)
