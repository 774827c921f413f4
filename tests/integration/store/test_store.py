"""Files are the truth: they can be moved, edited and checked, and the index can always be rebuilt."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from afterturn import Client
from afterturn.contracts.changes import ChangeSet
from afterturn.contracts.errors import Conflict, InvalidInput, StoreDamaged
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.store.store import Store
from afterturn.workers.services.sweeper import sweep
from tests.inline import drain, tell, texts, user

pytestmark = pytest.mark.both_backends


@pytest.fixture
def store(client):
    tell(client.store(), "Our package manager is pnpm.")
    tell(client.store(), "发布前必须备份数据库")
    return client.store()


@pytest.fixture
def root(store, home):
    return home / "stores/default"


@pytest.mark.one_machine
def test_a_copied_store_works(store, root, tmp_path):
    shutil.copytree(root, tmp_path / "elsewhere/stores/moved")
    moved = Client(tmp_path / "elsewhere").store("moved")
    shutil.rmtree(root)
    assert moved.verify().damage == []
    memory = moved.list()[0]
    assert "pnpm" in (Path(memory.path).parent / memory.sources[0].file).read_text()


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"no database" * 500)])
def test_the_index_is_rebuilt_when_it_is_lost(store, root, harm):
    before = store.list(all=True), store.log(all=True)
    for path in root.glob(".afterturn/index.sqlite*"):
        path.unlink()
        if path.suffix == ".sqlite":
            path.touch()
            harm(path)
    assert (store.list(all=True), store.log(all=True)) == before
    assert store.recall("备份").items[0].text.startswith("发布前必须备份数据库")
    assert store.verify().damage == []


@pytest.mark.one_machine
def test_a_clone_from_git_has_its_memories(store, root):
    before = texts(store)
    for ignored in (root / ".gitignore").read_text().split():
        shutil.rmtree(root / ignored.strip("/"))
    assert texts(store) == before
    store.remember("Our package manager is yarn.")
    assert "Our package manager is pnpm." not in texts(store)
    assert store.verify().damage == []


def rewrite(pattern, change):
    def harm(root):
        path = sorted(root.glob(pattern))[0]
        path.write_bytes(change(path.read_bytes()))

    return harm


@pytest.mark.parametrize(
    "harm",
    [
        rewrite(".afterturn/journal.jsonl", lambda data: data.replace(b'"intake"', b'"intakx"', 1)),
        rewrite(".afterturn/journal.jsonl", lambda data: b"".join(data.splitlines(True)[:-1])),
        rewrite(".afterturn/journal.jsonl", lambda data: b"".join(data.splitlines(True)[1:])),
        rewrite(".afterturn/journal.jsonl", lambda data: data + b"junk\n"),
        rewrite(".afterturn/journal.jsonl", lambda data: data[:-9]),
        rewrite(".afterturn/history/*/*", lambda data: data.replace(b"new", b"old")),
        rewrite("sources/*", lambda data: data.replace(b"user", b"tool")),
        rewrite("sources/*", lambda data: data + data),
        rewrite("memories/fact/*", lambda data: data[:40]),
        lambda root: (root / ".afterturn/journal.jsonl").unlink(),
        lambda root: next(root.glob("sources/*")).unlink(),
    ],
)
@pytest.mark.one_machine
def test_verify_finds_damage(store, root, harm):
    assert store.verify().damage == []
    harm(root)
    assert store.verify().damage


@pytest.mark.one_machine
def test_an_edit_is_no_damage_and_the_next_write_keeps_it(store):
    path = Path(store.list()[0].path)
    path.write_text(path.read_text().replace("---\n", "---\nowner: ada\n", 1) + "Version 9 only.\n")
    assert (store.verify().damage, len(store.verify().edits)) == ([], 1)
    tell(store, "Our package manager is yarn.")
    assert [commit.stage for commit in store.log()][:2] == ["validate", "edit"]
    assert all(part in path.read_text() for part in ("ada", "Version 9 only.", "superseded"))


def test_a_plan_made_from_an_older_file_is_refused(client, store):
    opened = client.stores.existing("default")
    memory = next(opened.catalog.memories())
    plan = ChangeSet(stage="test", memories=[memory.but(text="New")], expected={memory.path: "0" * 64})
    with pytest.raises(Conflict), opened.writing() as writer:
        writer.commit(plan)
    with pytest.raises(InvalidInput), opened.writing() as writer:
        writer.commit(ChangeSet(stage="test", files={"memories/../../x": b""}))
    assert "New" not in texts(store)


@pytest.mark.one_machine
def test_a_newer_format_is_refused(store, root):
    (root / ".afterturn/format").write_text("99\n")
    with pytest.raises(StoreDamaged, match="upgrade"):
        store.list()


def test_the_journal_holds_no_text_path_or_name(client, home):
    client.store().turn_end([user("Our region is eu-west.")], session="session-of-ada", user="ada")
    drain()
    journal = (home / "stores/default/.afterturn/journal.jsonl").read_text()
    assert len(journal.splitlines()) == 2
    assert not any(word in journal for word in ("region", "session-of", '"ada"', "memories/"))


def test_the_cues_stay_within_their_limits(client, home):
    said = [user(f"The port of Service{n} is {n + 1000}.") for n in range(260)]
    client.store().turn_end([user("Always write tests."), *said])
    drain()
    page = (home / "stores/default/MEMORY.md").read_bytes()
    assert len(client.store().list()) == 261
    assert 150 < len(page.splitlines()) <= 200
    assert len(page) <= 25_000
    assert b"Always write tests." in page.splitlines()[4]


@pytest.mark.parametrize("session", ["../../../escape", "/etc/passwd", ".", "a" * 1000, "名字" * 100, "a\0b"])
def test_no_session_name_leaves_its_folder(client, home, session):
    tell(client.store(), "Our region is eu-west.", session="x")
    client.store().turn_end([user("hello")], session=session)
    drain()
    assert len(list(home.parent.rglob("*-*.jsonl"))) == len(list(home.glob("stores/default/sources/*"))) == 2


def test_a_commit_is_indexed_after_its_lock_is_free(client, store, monkeypatch):
    opened, locked = client.stores.existing(store.name), []
    follow = opened.index._apply_new_commits
    monkeypatch.setattr(
        opened.index, "_apply_new_commits", lambda: (locked.append(opened.being_written()), follow())
    )
    store.remember("Ana has a parrot.")
    assert locked == [False] and "parrot" in opened.layout.cues.read_text()


def test_the_sweeper_writes_the_cues_of_a_writer_that_died(client, store, root, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Store, "update_index_unlocked", lambda *_, **__: None)
        store.remember("Ana has a parrot.")
    assert "parrot" not in (root / "MEMORY.md").read_text()
    sweep(client.stores)
    assert "parrot" in (root / "MEMORY.md").read_text()


@pytest.mark.one_machine
def test_a_ledger_that_lost_its_last_steps_applies_nothing_twice(client, store, home):
    """As after a power cut, which may undo all that followed the end of intake."""
    store.turn_end([user("I live in Oslo."), user("No, that's wrong, I live in Bergen.")], session="cut")
    drain([Stage.INTAKE])
    with closing(Ledger(client.settings)) as ledger, closing(sqlite3.connect(":memory:")) as kept:
        ledger.db.backup(kept)
        drain()
        before = store.list(), store.log()
        kept.backup(ledger.db)
    assert client.status().events.pending == 1
    drain()
    assert (store.list(), store.log()) == before and "Bergen" in " ".join(texts(store))
    assert not client.status().events.pending and not list(home.glob("stores/*/.afterturn/staging/*"))
