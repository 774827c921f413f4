"""Indexing what a memory said before `update` reworded it, so that reads can withhold the old words.

Only the journal holds those words. The table `withdrawn` gets each earlier wording under the memory's id, and
also under every message that the memory cited in that wording.
"""

import sqlite3
from collections.abc import Sequence

from afterturn.contracts.changes import Change
from afterturn.contracts.memories import Memory
from afterturn.pipeline.store import memory_file, topics
from afterturn.pipeline.store.layout import message_key
from afterturn.pipeline.store.ownership import owner_of, with_owner
from afterturn.pipeline.store.queries.retractions import EARLIER_WORDINGS, NO_SESSION
from afterturn.pipeline.store.retired import REWORDED

_ALREADY_WITHDRAWN = (
    "SELECT 1 FROM withdrawn WHERE session = ? AND message = ? AND json_extract(body, '$.id') = ?"
)


def note_update(db: sqlite3.Connection, changes: Sequence[Change]) -> None:
    """Record the wording that a commit of `update` replaced. The memory's file may have moved in it."""
    before = _memories([(change.path, change.before) for change in changes])
    for new in _memories([(change.path, change.after) for change in changes]).values():
        if (old := before.get(new.id)) is None or topics.wording(old.text) == topics.wording(new.text):
            continue
        old = old.but(status="archived", reason=REWORDED)
        _withdraw(db, (NO_SESSION, old.id), old)
        for cited in old.sources:
            # A message stands for the wording that first cited it, and is served again if that one returns.
            if not db.execute(_ALREADY_WITHDRAWN, (*message_key(cited), old.id)).fetchone():
                _withdraw(db, message_key(cited), old.but(sources=[cited]))


def add_earlier_words(db: sqlite3.Connection, memory: Memory, number: int | None) -> None:
    """File a reworded memory under its earlier values, as one that was corrected is filed under its own."""
    from afterturn.pipeline.reasoning.language.restatements import RestatementMatcher  # Slow to import.

    for (body,) in db.execute(EARLIER_WORDINGS, (memory.id,)).fetchall():
        keys = RestatementMatcher(Memory.model_validate_json(body)).keys
        rows = [(key, owner_of(memory), number, len(keys)) for key in keys]
        db.executemany("INSERT INTO retired_words VALUES (?, ?, ?, ?)", rows)


def _memories(files: list[tuple[str, bytes | None]]) -> dict[str, Memory]:
    parsed = (memory_file.parsed(path, data) for path, data in files if data is not None)
    return {memory.id: with_owner(memory) for memory in parsed if memory}


def _withdraw(db: sqlite3.Connection, key: tuple[str, str], old: Memory) -> None:
    db.execute("REPLACE INTO withdrawn VALUES (?, ?, ?)", (*key, old.model_dump_json(exclude_defaults=True)))
