"""An erasure changes the index in place: it reads only what it erases, and leaves what a rebuild would give."""

import random
import re
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from unittest.mock import patch

import pytest

from afterturn.contracts.erasure import Target
from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.pipeline.home.scrubbing import scrub
from afterturn.pipeline.operations.erasure.plan import ErasurePlan
from afterturn.pipeline.operations.store_setup import rebuild_index
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.edits import adopt_edits
from afterturn.pipeline.store.store import Store
from tests.inline import assistant, drain, user

USERS = ["ann", "bob", None]
SESSIONS = ["one", "two", "three"]
SAID = [
    *(f"Our database is {name}." for name in ("MySQL", "Postgres", "Oracle")),
    "I like tea.",
    "I dislike tea.",
    "Use pnpm.",
    "Use yarn instead of pnpm.",
    "I visited Lisbon yesterday.",
    "No, that's wrong. Our database is SQLite.",
]
ROW_NUMBERS = {
    "messages": ("number", "messages"),
    "message_labels": ("message", "messages"),
    "message_words": ("rowid", "messages"),
    "reply_words": ("rowid", "messages"),
    "memories": ("number", "memories"),
    "memory_words": ("rowid", "memories"),
}


def contents(store):
    """Every row of the index. Row numbers have gaps after a deletion, so each is replaced by what it names."""
    db = store.index.db
    names = {
        "messages": dict(db.execute("SELECT number, session || id FROM messages")),
        "memories": dict(db.execute("SELECT number, path FROM memories")),
    }
    found = {"order": [ref for (ref,) in db.execute("SELECT ref FROM messages ORDER BY number")]}
    for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        if re.search("^folders$|_words_(data|idx|content|docsize|config)$", table):
            continue
        column, target = ROW_NUMBERS.get(table, (None if table.startswith("feed") else "memory", "memories"))
        rows = [dict(row) for row in db.execute(f"SELECT {'rowid, ' * (column == 'rowid')}* FROM {table}")]
        for row in rows:
            if column in row:
                row[column] = names[target][row[column]]
            elif table == "outcomes":
                del row["rowid"]
        found[table] = Counter(tuple(row.items()) for row in rows)
    return found


def live(store, chance):
    """Talk, and change memories in each way that leaves something in the index."""
    for _ in range(chance.randint(3, 6)):
        store.turn_end(
            [user(chance.choice(SAID), name=chance.choice(["Cy", "Di", None])), assistant("Noted.")],
            session=chance.choice(SESSIONS),
            user=chance.choice(USERS),
            at=f"2025-0{chance.randint(1, 9)}-01",
            tags=chance.choice([[], ["work"]]),
            outcome=chance.choice([None, {"score": 1}]),
        )
        if chance.random() < 0.5:
            drain()
    drain()
    for memory in store.list(all=True, all_users=True):
        path, move = Path(memory.path), chance.randrange(14)
        with suppress(InvalidInput, NotFound, FileNotFoundError):
            if move == 0:
                store.update(memory.id, text=f"{memory.text} Mostly in {chance.choice(['May', 'June'])}.")
            elif move == 1:
                store.forget(memory.id)
            elif move == 2:
                path.write_text(path.read_text() + "Edited.\n")
            elif move == 3:
                path.unlink()
            elif move == 4:
                path.rename(path.with_name(f"moved-{path.name}"))
            elif move == 5:
                store.update(memory.id, expires="30d")


def planned_files(client, store, target, *, reading_everything):
    with patch("afterturn.pipeline.store.tombstones.random_id", return_value="salt"):
        widen = (
            ErasurePlan._widen_scope
            if not reading_everything
            else lambda plan, _: plan.scope.add_everything()
        )
        with patch.object(ErasurePlan, "_widen_scope", widen):
            return ErasurePlan(store, client.outbox, Target(**target), 0).files


@pytest.mark.parametrize("seed", range(2))
def test_the_index_equals_one_built_from_scratch(client, seed):
    chance, store, compared = random.Random(seed), client.store("s"), 0
    for _ in range(3):
        live(store, chance)
        opened = client.stores.existing("s")
        adopt_edits(opened)
        targets = [
            {"user": chance.choice(["ann", "bob", "Cy"])},
            {"session": chance.choice(SESSIONS), "user": chance.choice(["ann", "bob"])},
            *({"memory": memory.id} for memory in store.list(all=True, all_users=True)[:1]),
        ]
        target = chance.choice(targets)
        scoped, whole = (
            planned_files(client, opened, target, reading_everything=one) for one in (False, True)
        )
        assert scoped == whole
        inode = opened.layout.index.stat().st_ino
        compared += store.erase(**target).commit is not None
        assert opened.layout.index.stat().st_ino == inode
        in_place = contents(opened)
        rebuild_index(opened)
        assert in_place == contents(opened)
        assert store.verify().damage == []
    assert compared


def test_other_users_records_and_files_are_not_read(client, monkeypatch):
    store = client.store("s")
    for name in ("ann", "bob", "cy", "di"):
        store.turn_end([user("Our database is MySQL.")], session=f"{name}-chat", user=name)
        drain()
    read, real = set(), journal.record
    monkeypatch.setattr(journal, "record", lambda layout, number: read.add(number) or real(layout, number))
    monkeypatch.setattr(journal, "entries", None)
    monkeypatch.setattr("afterturn.pipeline.store.edits.SMALL_STORE_FILES", 0)
    monkeypatch.setattr("afterturn.pipeline.store.layout.Layout.memory_files", None)

    assert store.erase(user="bob").memories == 1
    assert read == {3, 4}
    assert store.erase(user="cy").memories == 1


def test_a_large_store_still_erases_files_that_were_just_copied_or_edited(client, home, monkeypatch):
    monkeypatch.setattr("afterturn.pipeline.store.edits.SMALL_STORE_FILES", 0)
    store = client.store("s")
    edited = Path(store.remember("I live in Zanzibar.", user="ann").path)
    copied = Path(store.remember("I keep a quokka.", user="bob").path)
    edited.write_text(edited.read_text() + "Since May.\n")
    store.erase(user="ann")
    copied.with_name("copy.md").write_bytes(copied.read_bytes())
    store.remember("I like tea.", user="cy")
    store.erase(user="bob")
    held = b"".join(path.read_bytes().lower() for path in home.rglob("*") if path.is_file())
    assert not re.search(b"zanzibar|quokka|since may", held)
    assert store.verify().damage == []


@pytest.mark.one_machine
def test_an_index_that_grows_gets_large_pages_and_is_still_erased_in_place(client, home, monkeypatch):
    store = client.store("s")
    store.remember("I live in Zanzibar.", user="ann")
    store.remember("I like tea.", user="bob")
    opened = client.stores.existing("s")
    reader = Store(opened.layout.root)
    before = contents(reader)
    assert opened.index.db.execute("PRAGMA page_size").fetchone()[0] == 512

    monkeypatch.setattr("afterturn.pipeline.store.index.LARGE_INDEX_BYTES", 1)
    with opened.writing():
        pass
    reader.refresh()
    settings = "SELECT * FROM pragma_page_size, pragma_journal_mode"
    assert tuple(reader.index.db.execute(settings).fetchone()) == (8192, "wal")
    assert contents(reader) == before
    reader.index.close()

    inode = opened.layout.index.stat().st_ino
    assert store.erase(user="ann").memories == 1
    assert opened.layout.index.stat().st_ino == inode
    assert not any(b"zanzibar" in path.read_bytes().lower() for path in home.rglob("*") if path.is_file())


def test_scrubbing_removes_the_copies_that_secure_delete_leaves(tmp_path):
    path, chance = tmp_path / "rows.sqlite", random.Random(0)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON; CREATE TABLE rows (number, text);"
            "CREATE INDEX by_text ON rows (text); BEGIN"
        )
        rows = [(n, f"{chance.random()} row{n}z {'x' * chance.randrange(300)}") for n in range(4000)]
        db.executemany("INSERT INTO rows VALUES (?, ?)", rows)
        db.executescript("DELETE FROM rows WHERE number % 2; PRAGMA wal_checkpoint(TRUNCATE)")

        def deleted_rows():
            return [number for number in re.findall(rb"row(\d+)z", path.read_bytes()) if int(number) % 2]

        assert deleted_rows()
        assert scrub(path)
        assert not deleted_rows()
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("SELECT * FROM rows").fetchall() == rows[::2]
