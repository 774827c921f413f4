"""Looking things up in a store's index, or in the part of it that a view shows. Nothing here writes."""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from functools import lru_cache

from afterturn.contracts.events import Source, SourceOutcome
from afterturn.contracts.jobs import Job
from afterturn.contracts.memories import Memory
from afterturn.contracts.users import Sharing
from afterturn.pipeline.store.index import Index
from afterturn.pipeline.store.layout import name_key
from afterturn.pipeline.store.ownership import EVERYTHING, NOBODY, SHARED, View, owner_of
from afterturn.pipeline.store.sharing import read_sharing

IN_LIST = "IN (SELECT value FROM json_each(?))"
"""Takes a list of any length as one parameter."""
ACTIVE = "(status = 'active' AND (expires IS NULL OR expires >= date('now')))"
"""Holds now: a task whose day has passed does not, even before a commit says so."""

_OWNED_TABLES = re.compile(r"\b(?:messages|outcomes|speakers|memories|mentions|aliases)\b")
_NUMBERED_PARAMETER = re.compile(r"\?(\d+)")
_LONGEST_CHAIN = 64
"""How many successors are followed. It also ends a circle of links that an edit made."""


@lru_cache(maxsize=512)
def _restricted(sql: str, schema: str, owners: int) -> str | None:
    """The statement as it reads only some owners' rows, who become its first parameters.

    A common table expression hides the table of the same name. SQLite folds it into the query, so the
    table's indexes still serve. None if the statement reads no table that has owners.
    """
    if not (tables := dict.fromkeys(_OWNED_TABLES.findall(sql))):
        return None
    listed = ", ".join(f"?{number}" for number in range(1, owners + 1))
    visible = ", ".join(
        f"{table} AS NOT MATERIALIZED (SELECT * FROM {schema}.{table} WHERE owner IN ({listed}))"
        for table in tables
    )
    return f"WITH {visible} " + _NUMBERED_PARAMETER.sub(lambda found: f"?{int(found[1]) + owners}", sql)


class Catalog:
    """Sessions are given by their keys, as `layout.session_key` and `layout.message_key` make them."""

    def __init__(self, index: Index, view: View = EVERYTHING) -> None:
        self._index = index
        self.view = view

    @property
    def sharing(self) -> Sharing:
        return read_sharing(self._index.layout)

    @property
    def memory_word_tables(self) -> tuple[str, ...]:
        return self._index.memory_word_tables

    def within(self, view: View) -> "Catalog":
        """The catalog as `view` shows it. This catalog's own view plays no part."""
        return Catalog(self._index, view)

    def by_owner(self) -> list["Catalog"]:
        """A catalog for each of its owners. An index that starts with `owner` is in order only within one."""
        owners = self.view.owners
        return [self] if owners is None else [self.within(View((owner,))) for owner in owners]

    def query(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        owners = self.view.owners
        if owners is not None and (restricted := _restricted(sql, self._index.schema, len(owners))):
            return self._index.db.execute(restricted, (*owners, *parameters))
        return self._index.db.execute(sql, parameters)

    def memories(self, where: str = "1", *parameters: object) -> Iterator[Memory]:
        for row in self.query(f"SELECT body FROM memories WHERE {where}", *parameters):
            yield Memory.model_validate_json(row[0])

    def memory(self, memory_id: str) -> Memory | None:
        return next(self.memories("id = ?", memory_id), None)

    def successors(self, memory: Memory) -> Iterator[Memory]:
        """What replaced it, what replaced that, and so on, passing over those that the view hides."""
        whole = self.within(EVERYTHING)
        for _ in range(_LONGEST_CHAIN):
            if not (memory.superseded_by and (later := whole.memory(memory.superseded_by))):
                return
            memory = later
            if self.view.sees(memory):
                yield memory

    def as_seen(self, memory: Memory) -> Memory:
        """Without the evidence and the links that the view hides. For showing only: never commit it.

        A shared memory can be confirmed or replaced by words that have no user. To a user it is as if those
        words had not been said.
        """
        if self.view.owners is None:
            return memory
        if not all(map(self.view.sees, memory.sources)):
            memory = memory.but(sources=[*filter(self.view.sees, memory.sources)])
        if owner_of(memory) != SHARED or NOBODY in self.view.owners:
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
        return [Source.model_validate_json(row[0]) for row in found]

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
