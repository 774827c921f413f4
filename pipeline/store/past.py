"""A store as it was at an earlier time, for reading only.

The memories that have changed since are taken from the history records and indexed in temporary tables of a
connection of its own. Views put those in the place of today's rows, so every query works on it unchanged, and the
cost follows the number of changes. What has been forgotten since stays as it is today. What has been erased is in
no record.
"""

import copy
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import cache

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.memories import Memory
from afterturn.pipeline.store import journal, memory_file, rows
from afterturn.pipeline.store.catalog import IN_LIST, Catalog
from afterturn.pipeline.store.index import Index
from afterturn.pipeline.store.layout import is_memory_path, message_key
from afterturn.pipeline.store.migrations import UPGRADE_STAGE
from afterturn.pipeline.store.ownership import with_owner
from afterturn.pipeline.store.queries.retractions import citing_now_or_before_an_edit
from afterturn.pipeline.store.retention import history_horizon
from afterturn.pipeline.store.retired import is_forgotten
from afterturn.pipeline.store.rewording import with_fields_of_its_text
from afterturn.pipeline.store.separation import SEPARATE_STAGE
from afterturn.pipeline.store.store import Store

_TABLES_ABOUT_MEMORIES = (
    "SELECT name FROM main.sqlite_master AS listed WHERE type = 'table' "
    "AND EXISTS (SELECT 1 FROM pragma_table_info(listed.name) WHERE name = 'memory')"
)
_CHANGED_AFTER = (
    "SELECT path, number, stage, NOT EXISTS "
    "(SELECT 1 FROM touched AS earlier WHERE earlier.path = touched.path AND earlier.number < touched.number) "
    "FROM commits CROSS JOIN touched USING (number) WHERE number > ? AND stage NOT IN (?, ?) ORDER BY number"
)
"""Each change of a file, and whether it was the file's first. Upgrading a store changes no belief."""


class _PastIndex(Index):
    schema = "temp"
    memory_word_tables = ("past_memory_words", "memory_words")


@contextmanager
def as_known_at(store: Store, moment: datetime) -> Iterator[Store]:
    """The store with the memories that it had then. Messages are never changed, so `TimeBounds` suffices for them."""
    if (horizon := history_horizon(store.catalog)) and moment < horizon.at:
        raise InvalidInput(f"known_at is too early: {horizon}. `as_of` still tells what was true then")
    changes = _Changes(store, moment)
    if not (changes.hidden or changes.restored):
        yield store
        return
    with closing(_PastIndex(store.layout, store.index.timeout)) as index:
        _replace_rows(index.db, changes.hidden, changes.restored)
        past = copy.copy(store)
        past.index, past.catalog = index, Catalog(index)
        yield past


class _Changes:
    """The difference between a store's memories today and at an earlier moment."""

    def __init__(self, store: Store, moment: datetime) -> None:
        self._catalog, self._layout = store.catalog, store.layout
        self._versions = cache(self._read_versions)
        self._last_edited_by_hand: set[str] = set()
        self._restored_ids: set[str] = set()
        self.hidden: set[int] = set()
        """The numbers of today's rows that did not exist then, or not in this form."""
        self.restored: dict[int, Memory] = {}
        """The earlier versions, by the numbers that they are to have."""
        files = self._files_at(moment)
        body_if_retired = "iif(status IN ('archived', 'quarantined'), body, NULL)"
        sql = f"SELECT number, {body_if_retired} FROM memories WHERE path {IN_LIST}"
        for number, retired in self._catalog.query(sql, json.dumps([*files])).fetchall():
            # These keep their source messages out of recall at any time, even one before they were learned.
            memory = retired and Memory.model_validate_json(retired)
            if not (memory and (is_forgotten(memory) or memory.status == "quarantined")):
                self.hidden.add(number)
        for path, data in files.items():
            if data is not None:
                with suppress(InvalidInput):  # A file that could not be read then was not believed.
                    self._restore(with_owner(with_fields_of_its_text(memory_file.parse(data, path))))

    def _files_at(self, moment: datetime) -> dict[str, bytes | None]:
        """What each memory file that has changed since held then. None if it did not exist."""
        sql = "SELECT number FROM commits WHERE at <= ? ORDER BY number DESC LIMIT 1"
        last = self._catalog.query(sql, moment.astimezone(UTC).isoformat()).fetchone()
        changed = self._catalog.query(_CHANGED_AFTER, last[0] if last else 0, UPGRADE_STAGE, SEPARATE_STAGE)
        files: dict[str, bytes | None] = {}
        last_stages = {}
        for path, number, stage, is_first in changed.fetchall():
            last_stages[path] = stage
            if is_memory_path(path) and path not in files:
                if is_first:
                    files[path] = None
                elif versions := self._versions(number).get(path):
                    files[path] = versions[0]
        sql = "SELECT path, number FROM uncommitted LEFT JOIN committed USING (path)"
        for path, number in self._catalog.query(sql).fetchall():
            last_stages[path] = "edit"
            if path not in files and self._was_edited_after(path, moment):
                if number is None:
                    files[path] = None
                elif versions := self._versions(number).get(path):
                    files[path] = versions[1]
        self._last_edited_by_hand = {path for path, stage in last_stages.items() if stage == "edit"}
        return files

    def _read_versions(self, commit: int) -> dict[str, tuple[bytes | None, bytes | None]]:
        """By path, a file before and after the commit. Empty if its record is no longer kept."""
        record = journal.record(self._layout, commit)
        return {change.path: (change.before, change.after) for change in record.changes} if record else {}

    def _was_edited_after(self, path: str, moment: datetime) -> bool:
        """For a hand edit that no commit has recorded yet."""
        try:
            return (self._layout.root / path).stat().st_mtime > moment.timestamp()
        except FileNotFoundError:
            return moment < datetime.now(UTC)

    def _restore(self, then: Memory) -> None:
        row = self._catalog.query("SELECT number, body FROM memories WHERE id = ?", then.id).fetchone()
        now = Memory.model_validate_json(row["body"]) if row else None
        if self._is_forgotten_since(then, now) or then.id in self._restored_ids:
            return
        self._restored_ids.add(then.id)
        # A row's number also names its vector and its words. Other words get a number that no row has.
        number = -1 - len(self.restored)
        if now:
            self.hidden.add(row["number"])
            number = row["number"] if now.text == then.text else number
            # Who may see it is not a belief: what has been made private since stays private.
            then = then.but(user=now.user, shared=now.shared and then.shared)
            then = then.but(expires=now.expires)  # Nor is its expiry: what has expired stays unseen.
        self.restored[number] = then

    def _is_forgotten_since(self, then: Memory, now: Memory | None) -> bool:
        """Forgotten, deleted by hand, or merged or rebuilt into another memory that was."""
        if now and now.status != "archived":
            return False
        if is_forgotten(now) if now else then.path in self._last_edited_by_hand:
            return True
        for cited in then.sources:
            for number, other in citing_now_or_before_an_edit(self._catalog, message_key(cited)):
                # One with no number was rewritten or deleted by hand, and only deleting forgets.
                if is_forgotten(other) and (number or not self._catalog.memory(other.id)):
                    quotes = (one.quote for one in other.sources if message_key(one) == message_key(cited))
                    if any(quote in cited.quote or cited.quote in quote for quote in quotes):
                        return True
        return False


def _replace_rows(db: sqlite3.Connection, hidden: set[int], restored: dict[int, Memory]) -> None:
    db.execute("PRAGMA temp_store = MEMORY")  # No text may reach a file that an erasure would miss.
    # A temporary table hides the index's table of the same name, so the usual code fills these.
    tables = dict(db.execute("SELECT name, sql FROM main.sqlite_master WHERE type = 'table'").fetchall())
    number_columns = {"memories": "number"} | {
        table: "memory" for (table,) in db.execute(_TABLES_ABOUT_MEMORIES)
    }
    for table in (*number_columns, "memory_words"):
        db.execute(tables[table].replace(f"TABLE {table}", f"TABLE temp.{table}", 1))
    for number, memory in restored.items():
        rows.add_memory(db, memory, number)
    db.execute("DELETE FROM temp.memory_words WHERE rowid > 0")  # Their words are indexed already.
    for table in (*number_columns, "memory_words"):
        db.execute(f"ALTER TABLE temp.{table} RENAME TO past_{table}")
    db.execute("CREATE INDEX temp.past_evidence_by_memory ON past_evidence (memory)")
    db.execute("CREATE TEMP TABLE hidden (number INTEGER PRIMARY KEY)")
    db.executemany("INSERT INTO hidden VALUES (?)", ((number,) for number in hidden))
    # What is withheld as a restatement goes by what is forgotten or corrected today.
    del number_columns["retired_words"]
    for table, column in number_columns.items():
        db.execute(
            f"CREATE TEMP VIEW {table} AS SELECT * FROM main.{table} WHERE {column} NOT IN hidden "
            f"UNION ALL SELECT * FROM past_{table}"
        )
    # The words behind a version that a person has rewritten since were not yet withdrawn.
    db.execute(
        "CREATE TEMP VIEW withdrawn AS SELECT * FROM main.withdrawn AS old WHERE NOT EXISTS (SELECT 1 FROM "
        "past_memories WHERE id = json_extract(old.body, '$.id') AND text = json_extract(old.body, '$.text'))"
    )
    # A catalog reads every table that has owners from the index's one schema.
    for table in ("messages", "message_labels", "outcomes", "speakers"):
        db.execute(f"CREATE TEMP VIEW {table} AS SELECT * FROM main.{table}")
