"""Where a user, a session, a memory or a skill appears in a store's history, so that an erasure reads only that.

The table `history_keys` files each path under the names in any of its versions, and each commit under the
names in the rest of its record.
"""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Literal

from afterturn.contracts.changes import Record
from afterturn.contracts.memories import Evidence
from afterturn.contracts.skills import CUE_ATTRIBUTE
from afterturn.pipeline.store.memory_file import parsed
from afterturn.pipeline.store.summary_files import SUMMARIES, parse_summary

Kind = Literal["user", "session", "memory", "skill", "trace", "unreadable"]
Name = tuple[Kind, str | None]

UNREADABLE: Name = ("unreadable", "record")
"""The commits whose record could not be read when they were indexed."""


def key_of(name: Name) -> int:
    """Names whose keys collide only make an erasure read more."""
    text = f"{name[0]}:{name[1]}".encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(text, digest_size=6).digest(), signed=True)


def add_record(db: sqlite3.Connection, record: Record) -> None:
    db.executemany("INSERT OR IGNORE INTO history_keys VALUES (?, ?, ?)", _rows(record))


def add_unreadable(db: sqlite3.Connection, number: int) -> None:
    db.execute("INSERT INTO history_keys VALUES (?, '', ?)", (key_of(UNREADABLE), number))


def remove_unreadable(db: sqlite3.Connection, numbers: Iterable[int]) -> None:
    rows = [(key_of(UNREADABLE), number) for number in numbers]
    db.executemany("DELETE FROM history_keys WHERE key = ? AND path = '' AND number = ?", rows)


def remove_record(db: sqlite3.Connection, record: Record) -> None:
    """Other versions of its files may have given the same rows, so add those again."""
    db.executemany("DELETE FROM history_keys WHERE key = ? AND path = ? AND number = ?", _rows(record))


def _rows(record: Record) -> set[tuple[int, str, int]]:
    rows = {(key_of(name), "", record.number) for name in _names_beside_files(record) if name[1]}
    for change in record.changes:
        for data in filter(None, (change.before, change.after)):
            rows |= {(key_of(name), change.path, 0) for name in _names_in(change.path, data) if name[1]}
    return rows


def _names_beside_files(record: Record) -> Iterator[Name]:
    for append in record.appends:
        yield "trace", append.path
    for refused in record.dropped:
        yield from (("session", refused.session), ("user", refused.user))
    for entry in record.feed or ():
        yield from (("memory", entry.memory), ("skill", entry.skill), ("user", entry.user))


def _names_in(path: str, data: bytes) -> Iterator[Name]:
    if memory := parsed(path, data):
        yield "user", memory.user
        yield from (("memory", one) for one in (memory.id, *memory.supersedes))
        yield from _names_in_evidence(memory.sources)
        if memory.attribute == CUE_ATTRIBUTE:
            yield "skill", memory.value
    elif path.startswith(SUMMARIES) and (summary := parse_summary(data)):
        yield from (("session", summary.session), ("user", summary.user))
        for sentence in summary.sentences:
            yield from (("memory", one) for one in sentence.memories)
            yield from _names_in_evidence(sentence.sources)


def _names_in_evidence(evidence: Iterable[Evidence]) -> Iterator[Name]:
    for cited in evidence:
        yield from (("session", cited.session), ("user", cited.user))
