"""Looking things up in a store's index, or in the part of it that a view shows. Nothing here writes."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property, lru_cache

from afterturn.contracts.changes import Dropped
from afterturn.contracts.events import Source, SourceOutcome
from afterturn.contracts.jobs import Job
from afterturn.contracts.memories import Evidence, Memory
from afterturn.contracts.queries import Filter
from afterturn.contracts.users import Sharing
from afterturn.pipeline.store import filters
from afterturn.pipeline.store.index import Index
from afterturn.pipeline.store.layout import name_key
from afterturn.pipeline.store.ownership import EVERYTHING, NOBODY, SHARED, View, owner_of
from afterturn.pipeline.store.restriction import Restriction, restricted
from afterturn.pipeline.store.sharing import read_sharing

IN_LIST = "IN (SELECT value FROM json_each(?))"
"""Takes a list of any length as one parameter."""
ACTIVE = (
    "(status = 'active' AND (expires IS NULL OR expires >= date('now')) "
    "AND (expires_at IS NULL OR expires_at > (julianday('now') - julianday('1970-01-01')) * 86400))"
)
"""Holds now: a memory whose day or expiry has passed does not, though no commit says so."""
BY_OWNER = "+owner != ''"
"""Always true. It lets a query use the partial indexes `messages_by_owner` and `memories_by_owner`."""

_RARE_LABEL_ROWS = 500
"""With fewer rows than this, a label's rows are listed once for a query, and not looked up one by one."""
LONGEST_CHAIN = 64
"""How many successors are followed. It also ends a circle of links that an edit made."""


@lru_cache(maxsize=16)
def _parse_source(body: str) -> Source:
    """Cached, because each message of a backlog is read again as the context of the next few turns."""
    return Source.model_validate_json(body)


class Catalog:
    """Sessions are given by their keys, as `layout.session_key` and `layout.message_key` make them."""

    def __init__(
        self, index: Index, view: View = EVERYTHING, now: datetime | None = None, only: Filter | None = None
    ) -> None:
        """With `now`, it hides what has expired by then. With `only`, what does not match that filter."""
        self._index = index
        self.view = view
        self.now = now
        self.only = only or None

    @property
    def sharing(self) -> Sharing:
        return read_sharing(self._index.layout)

    @property
    def memory_word_tables(self) -> tuple[str, ...]:
        return self._index.memory_word_tables

    def within(self, view: View) -> "Catalog":
        """The catalog as `view` shows it. This catalog's own view plays no part."""
        return Catalog(self._index, view, self.now, self.only)

    def unexpired(self) -> "Catalog":
        """Without the memories and messages that have expired. Whatever is shown or prompted with reads this."""
        return Catalog(self._index, self.view, datetime.now(UTC), self.only)

    def matching(self, only: Filter | None) -> "Catalog":
        return Catalog(self._index, self.view, self.now, only)

    def of_owners(self) -> "Catalog":
        """All that its owners have, whatever the expiry and the filter."""
        return Catalog(self._index, self.view)

    # The next four are kept once they are read, so they suit a catalog that serves one read. They only choose
    # the quickest way to a row: `query` applies the view whatever they say.

    @cached_property
    def row_counts(self) -> dict[str, int]:
        """About how many rows of `messages` and of `memories` its owners have."""
        if self.view.owners is None:
            sql = "SELECT (SELECT max(number) FROM main.messages), (SELECT max(number) FROM main.memories)"
            counts = [self._index.db.execute(sql).fetchone()]
        else:
            counts = [*self._counts_by_owner.values()]
        return {
            table: sum(count[place] or 0 for count in counts)
            for place, table in enumerate(("messages", "memories"))
        }

    @cached_property
    def _counts_by_owner(self) -> dict[str, tuple[int, int]]:
        sql = f"SELECT owner, message_count, memory_count FROM owners WHERE owner {IN_LIST}"
        rows = self._index.db.execute(sql, (json.dumps(self.view.owners),))
        return {owner: (messages, memories) for owner, messages, memories in rows}

    @cached_property
    def hides_owners(self) -> bool:
        """Whether the store has rows of an owner who is not in the view."""
        if self.view.owners is None:
            return False
        another = self._index.db.execute(
            "SELECT 1 FROM owners LIMIT 1 OFFSET ?", (len(self._counts_by_owner),)
        )
        return another.fetchone() is not None or self._is_past

    @cached_property
    def hides_rows(self) -> bool:
        if self.hides_owners or self.only:
            return True
        expired = "SELECT 1 FROM main.{} WHERE expires_at <= ?1"
        sql = " UNION ALL ".join(map(expired.format, ("messages", "memories")))
        now = self.now and self.now.timestamp()
        return bool(now and self._index.db.execute(sql, (now,)).fetchone())

    @property
    def _is_past(self) -> bool:
        """The table `owners` is about today, and a memory may have had another owner then."""
        return self._index.schema != "main"

    def owners_with_rows(self) -> list[str]:
        """Those of the view's owners who have anything. Not for a view of the whole store."""
        return [owner for owner in self.view.owners or () if self._is_past or owner in self._counts_by_owner]

    def has_expired(self, item: Memory | Evidence | Dropped) -> bool:
        return bool(self.now and item.expires and item.expires <= self.now)

    def shows_evidence(self, cited: Evidence) -> bool:
        return self.view.sees(cited) and not self.has_expired(cited)

    def by_owner(self) -> list["Catalog"]:
        """A catalog for each of its owners. An index that starts with `owner` is in order only within one."""
        if self.view.owners is None:
            return [self]
        return [self.within(View((owner,))) for owner in self.owners_with_rows()]

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Queries inside see one state of the index, and are quicker for it. Nothing inside may write or wait."""
        db = self._index.db
        db.execute("BEGIN")
        try:
            yield
        finally:
            db.rollback()

    def query(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        if self.view.owners is not None or self.now or self.only:
            restriction, values = self._restriction
            if narrowed := restricted(sql, self._index.schema, restriction):
                return self._index.db.execute(narrowed, (*values, *parameters))
        return self._index.db.execute(sql, parameters)

    @cached_property
    def _restriction(self) -> tuple[Restriction, list[object]]:
        """With the values that it takes."""
        owners = self.view.owners
        restriction = Restriction(None if owners is None else len(owners), unexpired=self.now is not None)
        values: list[object] = [*(owners or ()), *([self.now.timestamp()] if self.now else [])]
        if not self.only:
            return restriction, values
        counted = sorted((self._rows_labelled(label), label) for label in filters.wanted_labels(self.only))
        restriction = restriction._replace(
            kind=self.only.kind is not None,
            labels=len(counted),
            first_label_is_rare=bool(counted) and counted[0][0] < _RARE_LABEL_ROWS,
        )
        return restriction, [*values, *filter(None, [self.only.kind]), *(label for _, label in counted)]

    def _rows_labelled(self, label: str) -> int:
        """Counting stops once the label is known not to be rare."""
        sql = (
            "SELECT count(*) FROM (SELECT 1 FROM memory_labels WHERE label = ?1 "
            "UNION ALL SELECT 1 FROM message_labels WHERE label = ?1 LIMIT ?2)"
        )
        return int(self._index.db.execute(sql, (label, _RARE_LABEL_ROWS)).fetchone()[0])

    def memories(self, where: str = "1", *parameters: object) -> Iterator[Memory]:
        for row in self.query(f"SELECT body FROM memories WHERE {where}", *parameters):
            yield Memory.model_validate_json(row[0])

    def memory(self, memory_id: str) -> Memory | None:
        return next(self.memories("id = ?", memory_id), None)

    def successors(self, memory: Memory) -> Iterator[Memory]:
        """What replaced it, what replaced that, and so on, passing over those that the view hides."""
        whole = Catalog(self._index)
        for _ in range(LONGEST_CHAIN):
            if not (memory.superseded_by and (later := whole.memory(memory.superseded_by))):
                return
            memory = later
            if self.view.sees(memory):
                yield memory

    def as_seen(self, memory: Memory) -> Memory:
        """Without the evidence and the links that are hidden. For showing only: never commit it.

        A shared memory can be confirmed or replaced by words that have no user. To a user it is as if those
        words had not been said.
        """
        if not all(map(self.shows_evidence, memory.sources)):
            memory = memory.but(sources=[*filter(self.shows_evidence, memory.sources)])
        if self.view.owners is None or owner_of(memory) != SHARED or NOBODY in self.view.owners:
            return memory
        successor = next(self.successors(memory), None)
        if memory.status == "superseded" and memory.superseded_by and not successor:
            memory = memory.but(status="active", valid_to=None, retired_at=None)
        supersedes = [old for old in memory.supersedes if self.memory(old)]
        return memory.but(supersedes=supersedes, superseded_by=successor and successor.id)

    def active_only_here(self) -> list[Memory]:
        """The superseded memories that `as_seen` shows as active, which a query on `status` would miss."""
        if self.view.owners is None or NOBODY in self.view.owners:
            return []
        # Spelled as in the partial index `superseded_shared`, or SQLite would not use it.
        where = (
            "status = 'superseded' AND +owner = 'shared' AND NOT EXISTS "
            "(SELECT 1 FROM memories AS later WHERE later.id = json_extract(memories.body, '$.superseded_by'))"
        )
        return [memory for memory in map(self.as_seen, self.memories(where)) if memory.status == "active"]

    def citing(self, session: str, message: str) -> list[Memory]:
        cites = "number IN (SELECT memory FROM evidence WHERE session = ? AND message = ?)"
        return list(self.memories(cites, session, message))

    def sources(self, where: str, *parameters: object) -> list[Source]:
        found = self.query(f"SELECT body FROM messages WHERE {where}", *parameters)
        return [_parse_source(row[0]) for row in found]

    def source(self, session: str, message: str) -> Source | None:
        return next(iter(self.sources("session = ? AND id = ?", session, message)), None)

    def span(self, session: str, first: int, last: int) -> list[Source]:
        """The messages of a session from one place to another."""
        return self.sources("session = ? AND place BETWEEN ? AND ? ORDER BY place", session, first, last)

    def job_session(self, job: Job) -> str:
        """The key of the session that a job reads.

        A job that was queued for store format 1 has the key of the session's name, whoever the user was.
        """
        for column in ("session", "name"):
            sql = f"SELECT session FROM messages WHERE {column} = ? AND place BETWEEN ? AND ? LIMIT 1"
            if row := self.query(sql, job.session, job.first, job.last).fetchone():
                return str(row[0])
        return job.session or ""

    def session_users(self, name: str) -> set[str]:
        """Up to two of the users who have a session of this name: enough to tell one from several."""
        sql = "SELECT DISTINCT user FROM {} WHERE name = ? AND user IS NOT NULL LIMIT 2"
        tables = ("messages", "outcomes")
        return {row[0] for table in tables for row in self.query(sql.format(table), name_key(name))}

    def has_users(self) -> bool:
        """Whether anything in the store is a user's, whatever the view."""
        sql = "SELECT 1 FROM main.{} WHERE user IS NOT NULL LIMIT 1"
        return any(self._index.db.execute(sql.format(table)).fetchone() for table in ("messages", "memories"))

    def next_place(self, session: str) -> int:
        last = self.query("SELECT max(place) FROM messages WHERE session = ?", session).fetchone()
        return 0 if last[0] is None else int(last[0]) + 1

    def arrival(self, session: str, message: str) -> int:
        """Greater for a message that reached the store later. It orders messages that bear one time."""
        row = self.query(
            "SELECT number FROM messages WHERE session = ? AND id = ?", session, message
        ).fetchone()
        return int(row[0]) if row else 0

    def outcomes(self, session: str) -> list[SourceOutcome]:
        found = self.query("SELECT body FROM outcomes WHERE session = ? ORDER BY rowid", session)
        return [SourceOutcome.model_validate_json(row[0]) for row in found]

    def last_commit(self) -> int:
        """Its number, or 0 before the first."""
        return int(self.query("SELECT coalesce(max(number), 0) FROM commits").fetchone()[0])

    def covered(self, jobs: Iterable[str]) -> set[str]:
        """Those of the jobs that a commit already covers."""
        return {
            row[0] for row in self.query(f"SELECT job FROM covered WHERE job {IN_LIST}", json.dumps([*jobs]))
        }

    def file_hash(self, path: str) -> str | None:
        """Of a memory file, as the index last read it."""
        row = self.query("SELECT hash FROM files WHERE path = ?", path).fetchone()
        return str(row[0]) if row else None

    def broken_files(self) -> dict[str, str]:
        return dict(self.query("SELECT path, fault FROM files WHERE fault IS NOT NULL").fetchall())
