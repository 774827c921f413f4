"""The texts in the index that get vectors."""

import json
import sqlite3
from collections.abc import Iterable, Iterator

from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.embedders.choice import EMBEDDED_CHARACTERS
from afterturn.pipeline.store.catalog import BY_OWNER, Catalog
from afterturn.pipeline.store.queries.time_bounds import Table

Row = tuple[Table, int, str]
_MESSAGES = (
    "SELECT number, json_extract(body, '$.name'), json_extract(body, '$.content') FROM messages "
    "WHERE role IN ('user', 'assistant') AND NOT planted"
)
# A memory is embedded with its likely questions, which are the terms that end in a question mark.
_MEMORY_TEXT = (
    "text || coalesce((SELECT ' ' || group_concat(term.value, ' ') FROM json_each(body, '$.terms') AS term "
    "WHERE term.value GLOB '*[?？؟]'), '')"
)


def memory_texts(db: sqlite3.Connection, numbers: list[int]) -> dict[int, str]:
    sql = f"SELECT number, {_MEMORY_TEXT} FROM memories WHERE number IN (SELECT value FROM json_each(?))"
    return dict(db.execute(sql, (json.dumps(numbers),)).fetchall())


def message_text(name: str | None, content: str) -> str:
    return (f"{name}: {content}" if name else content)[:EMBEDDED_CHARACTERS]


def text_of_memory(db: sqlite3.Connection, memory: Memory) -> str:
    """For a memory that need not be in the index."""
    sql = f"SELECT {_MEMORY_TEXT} FROM (SELECT ? AS text, ? AS body)"
    return str(db.execute(sql, (memory.text, memory.model_dump_json(include={"terms"}))).fetchone()[0])


def texts_of_files(db: sqlite3.Connection, paths: Iterable[str]) -> set[str]:
    sql = f"SELECT {_MEMORY_TEXT} FROM memories WHERE path IN (SELECT value FROM json_each(?))"
    return {text for (text,) in db.execute(sql, (json.dumps([*paths]),))}


def visible_texts(catalog: Catalog) -> Iterator[Row]:
    """Those of the rows that the catalog shows."""
    for number, text in catalog.query(f"SELECT number, {_MEMORY_TEXT} FROM memories WHERE {BY_OWNER}"):
        yield "memories", number, text
    for number, name, content in catalog.query(f"{_MESSAGES} AND {BY_OWNER}"):
        if content and not content.isspace():
            yield "messages", number, message_text(name, content)


class TextCursor:
    """Reads an index's texts a commit at a time. A rebuilt index has a new connection, and needs a new cursor."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.offset = -1
        """How much of the journal the rows so far cover."""
        self._commit: int | None = None
        self._message = 0

    def fresh(self) -> Iterator[Row]:
        """The rows that commits added or changed since the last call; at first, all."""
        offset, commit = self.db.execute("SELECT offset, number FROM position").fetchone() or (0, 0)
        if commit == self._commit:
            return
        if self._commit is None:
            memories = self.db.execute(f"SELECT number, {_MEMORY_TEXT} FROM memories")
        else:
            memories = self.db.execute(
                f"SELECT number, {_MEMORY_TEXT} FROM memories "
                "WHERE path IN (SELECT path FROM touched WHERE number > ?)",
                (self._commit,),
            )
        for number, text in memories.fetchall():
            yield "memories", number, text
        messages = self.db.execute(f"{_MESSAGES} AND number > ? ORDER BY number", (self._message,))
        for number, name, content in messages.fetchall():
            if content and not content.isspace():
                yield "messages", number, message_text(name, content)
            self._message = number
        self.offset, self._commit = offset, commit


def indexed_journal_bytes(db: sqlite3.Connection) -> int:
    """How much of the journal the index has taken in."""
    return int(db.execute("SELECT offset FROM position").fetchone()[0])
