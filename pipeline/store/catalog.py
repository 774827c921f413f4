"""Looking things up in a store's index. Nothing here writes."""

import json
import sqlite3
from collections.abc import Iterable, Iterator

from afterturn.contracts.events import Source, SourceOutcome
from afterturn.contracts.memories import Memory
from afterturn.pipeline.store.index import Index
from afterturn.pipeline.store.layout import session_key

IN_LIST = "IN (SELECT value FROM json_each(?))"
"""Takes a list of any length as one parameter."""
ACTIVE = "(status = 'active' AND (expires IS NULL OR expires >= date('now')))"
"""Holds now: a task whose day has passed does not, even before a commit says so."""


class Catalog:
    def __init__(self, index: Index) -> None:
        self._index = index

    def query(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        return self._index.db.execute(sql, parameters)

    def memories(self, where: str = "1", *parameters: object) -> Iterator[Memory]:
        for row in self.query(f"SELECT body FROM memories WHERE {where}", *parameters):
            yield Memory.model_validate_json(row[0])

    def memory(self, memory_id: str) -> Memory | None:
        return next(self.memories("id = ?", memory_id), None)

    def citing(self, session: str, message: str) -> list[Memory]:
        cites = "number IN (SELECT memory FROM evidence WHERE session = ? AND message = ?)"
        return list(self.memories(cites, session_key(session), message))

    def sources(self, where: str, *parameters: object) -> list[Source]:
        found = self.query(f"SELECT body FROM messages WHERE {where}", *parameters)
        return [Source.model_validate_json(row[0]) for row in found]

    def source(self, session: str, message: str) -> Source | None:
        return next(iter(self.sources("session = ? AND id = ?", session_key(session), message)), None)

    def span(self, key: str, first: int, last: int) -> list[Source]:
        """The messages of a session, given by its key, from one place to another."""
        return self.sources("session = ? AND place BETWEEN ? AND ? ORDER BY place", key, first, last)

    def next_place(self, session: str) -> int:
        last = self.query(
            "SELECT max(place) FROM messages WHERE session = ?", session_key(session)
        ).fetchone()
        return 0 if last[0] is None else int(last[0]) + 1

    def arrival(self, session: str, message: str) -> int:
        """Greater for a message that reached the store later. It orders messages that bear one time."""
        sql = "SELECT number FROM messages WHERE session = ? AND id = ?"
        row = self.query(sql, session_key(session), message).fetchone()
        return int(row[0]) if row else 0

    def outcomes(self, session: str) -> list[SourceOutcome]:
        found = self.query("SELECT body FROM outcomes WHERE session = ? ORDER BY rowid", session_key(session))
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
