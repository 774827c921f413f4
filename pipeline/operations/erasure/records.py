"""History and source traces without what is erased. Damage that was there before stays visible to `verify`."""

from collections.abc import Set

from afterturn.contracts.changes import Append, Change, Dropped, Record
from afterturn.contracts.erasure import Target
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.home.ids import content_hash
from afterturn.pipeline.operations.erasure.selection import Item
from afterturn.pipeline.operations.erasure.versions import Versions
from afterturn.pipeline.store import journal, traces
from afterturn.pipeline.store.layout import Layout, source_path
from afterturn.pipeline.store.ownership import owner_of

_SUMMARY = "Rewritten by an erasure"


def identity(item: Item) -> tuple[str, str | None, str, str | None]:
    return item.session, item.user, item.event, getattr(item, "id", None)


def _session_of(item: Item | Dropped) -> tuple[str, str | None, str | None]:
    """Tells apart all who share a session's name: each user, nobody, and so on."""
    return item.session, item.user, None if item.user else owner_of(item)


class History:
    def __init__(self, layout: Layout, target: Target, sessions: Set[str], erased: list[Item]) -> None:
        self.hashes: dict[int, str] = {}
        """Of the rewritten records, by number."""
        self.records: dict[str, bytes | None] = {}
        self.traces = {source_path(session): bytearray() for session in sessions}
        self._layout = layout
        self._target = target
        self._sessions = sessions
        self._erased = set(map(identity, erased))
        self._touched = set(map(_session_of, erased))

    def rewrite(self, versions: Versions) -> None:
        for number, expected in journal.record_hashes(self._layout).items():
            path = self._layout.record(number)
            if (data := read_file(path)) is None:
                continue
            name = str(path.relative_to(self._layout.root))
            if (record := journal.record(self._layout, number)) is None:
                self.records[name] = None  # Unreadable, so nobody can say what it holds.
            elif (left := self._left_of(record, versions)) != record:
                self.records[name] = recorded = journal.recorded(left)
                if content_hash(data) == expected:
                    self.hashes[number] = content_hash(recorded)

    def append(self, path: str, data: bytes, salt: str) -> Append:
        trace = self.traces[path]
        trace += data
        return Append(
            path=path, offset=len(trace) - len(data), length=len(data), hash=content_hash(data, salt)
        )

    def _left_of(self, record: Record, versions: Versions) -> Record:
        changes = [
            Change(
                path=c.path,
                before=versions.left_of(c.path, c.before),
                after=versions.left_of(c.path, c.after),
            )
            for c in record.changes
        ]
        left = record.but(
            changes=[change for change in changes if change.before != change.after],
            appends=[kept for append in record.appends if (kept := self._append_left(append, record.salt))],
            dropped=[refused for refused in record.dropped if not self._goes(refused)],
        )
        names = filter(None, (self._target.session, self._target.user) if self._sessions else ())
        lost = (left.changes, left.dropped) != (record.changes, record.dropped) or (
            sum(a.length for a in left.appends) < sum(a.length for a in record.appends)
        )
        if lost or self._target.everything or any(name in record.summary for name in names):
            return left.but(summary=record.summary and _SUMMARY)
        return left

    def _goes(self, refused: Dropped) -> bool:
        """A refused candidate need not cite what it was taken from, so all of its session's go."""
        target = self._target
        if target.everything or _session_of(refused) in self._touched:
            return True
        named = target.session in (None, refused.session) and target.user in (None, refused.user)
        return named and not target.memory

    def _append_left(self, append: Append, salt: str) -> Append | None:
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
