"""Moving a whole store between the database and a plain folder, which has its history and is no cache."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from afterturn.contracts.changes import Entry
from afterturn.contracts.errors import Conflict
from afterturn.pipeline.home.disk import write_file
from afterturn.pipeline.home.ids import random_id
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.cluster import folder, rewrites
from afterturn.pipeline.store.cluster.rows import State, StoreRows
from afterturn.pipeline.store.layout import Layout

_NOT_IN_FILES = ("MEMORY.md", ".afterturn/format", ".afterturn/journal.jsonl", ".afterturn/erasure.lock")
"""Derived, or in other tables. An erasure would not reach a row for `MEMORY.md`."""
_HISTORY = ".afterturn/history/"


def upload(rows: StoreRows, expected: State | None, source: Layout, paths: Iterable[str]) -> None:
    """Replace the store, if it is still as expected, by the folder's history and these files of it.

    It is one transaction. The store gets a new generation, so every cache of what it replaces is void.
    """
    database, last = rows.database, journal.head(source)[0]
    with database.transaction() as connection:
        database.lock_for_transaction(rows.lock_name)
        if rows.state() != expected:
            raise Conflict(f"another node changed store {rows.name} meanwhile; try again")
        rows.delete()
        rows.delete_derived()
        database.query(
            "INSERT INTO stores (name, generation, version, head, head_hash) VALUES (%s, %s, 1, %s, %s)",
            (rows.name, random_id(16), *((last.number, last.hash) if last else (0, journal.ORIGIN))),
        )
        with connection.cursor().copy("COPY journal (store, number, line, record) FROM STDIN") as copy:
            for entry, _ in journal.entries(source):
                copy.write_row(
                    (
                        rows.name,
                        entry.number,
                        journal.line(entry),
                        journal.read_recorded(source, entry.number),
                    )
                )
        with connection.cursor().copy("COPY files (store, path, start, version, data) FROM STDIN") as copy:
            for path in paths:
                if path not in _NOT_IN_FILES and not path.startswith(_HISTORY):
                    copy.write_row((rows.name, path, 0, 1, (source.root / path).read_bytes()))
        if expected:
            rewrites.announce(database, rows.name)


def download(rows: StoreRows, root: Path) -> None:
    """Write the store, as of one commit, into a new folder. It needs no lock."""
    target = Layout(root)
    target.private.mkdir(0o700, parents=True)
    with rows.database.transaction(snapshot=True):
        folder.write_pieces(target, rows.pieces_after(0))
        folder.write_at(target.journal, 0, rows.lines_after(0))
        sql = "SELECT number, record FROM journal WHERE store = %s AND record IS NOT NULL"
        for number, record in rows.database.stream(sql, (rows.name,)):
            target.record(number).parent.mkdir(0o700, parents=True, exist_ok=True)
            write_file(target.record(number), record, durable=False)
    target.prepare()


def entries_backwards(rows: StoreRows, last: int) -> Iterator[Entry]:
    """The journal from this commit down. Each entry is a query, so it is for the last few."""
    for number in range(last, 0, -1):
        sql = "SELECT line FROM journal WHERE store = %s AND number = %s"
        for (line,) in rows.database.query(sql, (rows.name, number)):
            yield Entry.model_validate_json(line)


def add_handovers(rows: StoreRows, handovers: Iterable[tuple[str, bytes]]) -> None:
    """Unlike `StoreRows.save_handovers`, it leaves the transaction around it durable."""
    for job, data in handovers:
        rows.database.query("INSERT INTO handovers VALUES (%s, %s, %b)", (rows.name, job, data))
