"""The texts of a store that get vectors. A vector is named by its text, so no edit or rebuild can misplace it."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator

from afterturn.pipeline.reasoning.embedders.choice import CHARACTERS
from afterturn.pipeline.recall.similarity import Table

Row = tuple[Table, int, str]

_MESSAGES = (
    "SELECT number, json_extract(body, '$.name'), json_extract(body, '$.content') FROM messages "
    "WHERE number > ? AND role IN ('user', 'assistant') AND NOT planted ORDER BY number"
)


def text_key(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text[:CHARACTERS].encode(), digest_size=8).digest(), signed=True)


def memory_texts(db: sqlite3.Connection, numbers: list[int]) -> dict[int, str]:
    sql = "SELECT number, text FROM memories WHERE number IN (SELECT value FROM json_each(?))"
    return dict(db.execute(sql, (json.dumps(numbers),)).fetchall())


class Reading:
    """How far one connection's index has been read. A rebuilt index has another connection."""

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
            memories = self.db.execute("SELECT number, text FROM memories")
        else:
            memories = self.db.execute(
                "SELECT number, text FROM memories WHERE path IN (SELECT path FROM touched WHERE number > ?)",
                (self._commit,),
            )
        for number, text in memories.fetchall():
            yield "memories", number, text
        for number, name, content in self.db.execute(_MESSAGES, (self._message,)).fetchall():
            if content and not content.isspace():
                yield "messages", number, (f"{name}: {content}" if name else content)[:CHARACTERS]
            self._message = number
        self.offset, self._commit = offset, commit
