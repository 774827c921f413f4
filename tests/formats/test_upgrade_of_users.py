"""A format 1 store with several users is upgraded to one that keeps them apart. Never remake its archives.

In `home-1-users`, sessions a1 to a3 are alice's, b2 is bob's, and both have a session "1". Some events came
with no user. Both said where Acme is based, and each replaced what the other had said of Dana or Erik.
Carol was erased. One event waits in the outbox, one for extraction and one for validation.
`export-1-users` is the export of its store, from before those three.
"""

import itertools
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from afterturn import Client
from afterturn.contracts.errors import InvalidInput, StoreDamaged
from afterturn.pipeline.portability.imports import import_store
from afterturn.pipeline.store import layout, memory_file
from tests.inline import drain, texts

HERE = Path(__file__).parent
SHARED = {"Our wiki is Outline.", "Our tracker is Linear.", "The shop is closed on Sundays."}
ALICES = {
    "alice lives in Paris.",
    "The user is allergic to peanuts.",
    "alice works at Initech.",
    "Acme is based in Berlin.",
    "Dana lives in Vienna.",
    "Erik works at Globex.",
    "The spare key is under the flowerpot.",
}
BOBS = {
    "bob lives in Lisbon.",
    "Acme is based in Berlin.",
    "Dana lives in Madrid.",
    "Erik works at Hooli.",
    "Bob prefers window seats.",
}

pytestmark = pytest.mark.filterwarnings("ignore::afterturn.contracts.errors.UsersLeftOut")


@pytest.fixture
def root(home):
    with tarfile.open(HERE / "home-1-users.tar.gz") as archive:
        archive.extractall(home.parent, filter="data")
    return home / "stores/shop"


@pytest.fixture
def store(client, root):
    return client.store("shop")


def ids_in(root):
    files = root.glob("memories/*/*.md")
    parsed = (memory_file.parse(path.read_bytes(), str(path.relative_to(root))) for path in files)
    return {memory.id: memory.text for memory in parsed}


def files_with(folder, *words):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if any(word.encode() in path.read_bytes() for word in words)]


def check_apart(store):
    assert set(texts(store, user="alice")) == ALICES | SHARED
    assert set(texts(store, user="bob")) == BOBS | SHARED
    assert set(texts(store, user="dave")) == SHARED
    assert set(texts(store)) == {"Our editor is Vim."} | SHARED
    everything = {memory.id: memory for memory in store.list(all=True, all_users=True)}
    assert "The user's dog is called Biscuit." in [memory.text for memory in everything.values()]
    for memory in everything.values():
        assert {cited.user for cited in memory.sources} <= {memory.user}
        for old in map(everything.get, memory.supersedes):
            assert (old.user, old.superseded_by, old.valid_to) == (memory.user, memory.id, memory.valid_from)
    replaced = {m.text: everything[m.superseded_by].text for m in everything.values() if m.superseded_by}
    assert replaced == {
        "Dana lives in Oslo.": "Dana lives in Vienna.",
        "Our tracker is Jira.": "Our tracker is Linear.",
    }
    assert store.verify().damage == []


def test_everything_gets_its_owner_and_keeps_its_id(store, root):
    before = ids_in(root)
    check_apart(store)
    after = ids_in(root)
    assert before.items() < after.items() and len(after) == len(before) + 1
    assert store.verify().edits == []
    acme = {m.user: m for m in store.list(all_users=True) if "Acme" in m.text}
    assert acme["alice"].id in before
    assert (acme["alice"].terms, acme["alice"].aliases) == (["kreuzberg"], ["Roadrunner"])
    assert (acme["bob"].terms, acme["bob"].aliases) == ([], [])
    for user, refused in (("alice", "peanuts"), ("bob", "Lisbon")):
        assert [one.candidate.text for one in store.dropped(user=user)] == [f"A wrong guess about {refused}."]
        assert "Biscuit" not in store.recall("What is the dog called?", user=user).context
    assert store.dropped() == []


def test_an_export_is_upgraded_as_it_is_imported(client):
    import_store(client.stores, HERE / "export-1-users.tar.gz")
    check_apart(client.store("shop"))


def test_a_clone_from_git_is_upgraded_once(client, store, root):
    for ignored in (".afterturn", "sources"):
        shutil.rmtree(root / ignored)
    check_apart(store)

    # Format 1 would have shared this, so the next clone must know that it is past format 1.
    store.remember("Our vault is in the cellar.", shared=False)
    clone = shutil.copytree(
        root, root.with_name("clone"), ignore=shutil.ignore_patterns(".afterturn", "sources")
    )
    assert set(texts(client.store(clone.name), user="dave")) == SHARED

    store.erase(user="alice")
    assert not files_with(root, "alice", "peanuts", "Biscuit", "flowerpot")
    assert set(texts(store, user="bob")) == BOBS | SHARED


def test_a_store_that_needs_nothing_gets_no_commit(client):
    store = client.store("s")
    store.turn_end([{"role": "user", "content": "I live in Paris."}], session="a", user="alice")
    store.turn_end([{"role": "user", "content": "Our editor is Vim."}], session="b")
    drain()
    log, format_file = store.log(all=True), client.stores.open_as_is("s").layout.format
    format_file.write_text("1\n")
    assert store.log(all=True) == log
    assert format_file.read_text() == "2\n"


def test_work_that_was_waiting_completes(client, store):
    assert client.status().events.pending == 3
    drain()
    assert client.status().events.pending == 0
    new = {user: set(texts(store, user=user)) - ALICES - BOBS - SHARED for user in ("alice", "bob")}
    assert new == {"alice": {"alice likes chess."}, "bob": {"bob likes sailing.", "bob likes rowing."}}
    assert store.verify().damage == []


def test_erasure_takes_what_the_upgrade_gave_the_user(store, home):
    store.erase(user="alice")
    drain()
    assert not files_with(
        home, "alice", "peanuts", "Biscuit", "flowerpot", "chess", "Oslo", "Globex", "Roadrunner"
    )
    assert set(texts(store, user="bob")) == BOBS | SHARED | {"bob likes sailing.", "bob likes rowing."}
    assert (store.verify().damage, store.verify().edits) == ([], [])


def test_erasing_a_memory_that_was_split_leaves_the_other_copy(store):
    store.erase(memory=next(m.id for m in store.list(user="alice") if "Acme" in m.text))
    assert set(texts(store, user="bob")) == BOBS | SHARED
    assert "Acme is based in Berlin." not in texts(store, user="alice")


def test_earlier_commits_can_be_reverted_and_the_upgrade_cannot(store):
    log = store.log(all=True)
    assert [commit.stage for commit in log[:2]] == ["separate", "upgrade"]
    for commit in log[:2]:
        with pytest.raises(InvalidInput, match="cannot be reverted"):
            store.revert(commit.id)
    vienna = next(commit for commit in reversed(log) if any("vienna" in path for path in commit.paths))
    assert not store.revert(vienna.id).conflicts
    assert set(texts(store, user="alice")) ^ ALICES ^ SHARED == {
        "Dana lives in Oslo.",
        "Dana lives in Vienna.",
    }
    assert set(texts(store, user="bob")) == BOBS | SHARED

    store.revert(since="2020-01-01")
    assert texts(store, all_users=True) == ["The shop is closed on Sundays."]
    assert store.verify().damage == []


def test_reconsolidation_keeps_the_owners(store):
    drain()
    held = {(m.user, m.shared, m.text) for m in store.list(all_users=True)}
    store.reconsolidate(wait=False)
    drain()
    assert store.reconsolidate(apply=True, wait=False).applied
    # Only the wording changes, where the rules now know who spoke.
    assert held ^ {(m.user, m.shared, m.text) for m in store.list(all_users=True)} == {
        ("alice", False, "The user is allergic to peanuts."),
        ("alice", False, "alice is allergic to peanuts."),
    }


def test_damage_is_not_hidden_by_the_upgrade(store, root):
    [trace] = root.glob("sources/a1-*")
    trace.write_bytes(trace.read_bytes().replace(b"peanuts", b"walnuts"))
    [damage] = store.verify().damage
    assert "is missing or altered" in damage


class Killed(BaseException):
    pass


def test_it_goes_on_wherever_it_was_killed(root, home, tmp_path, monkeypatch):
    """Renames and deletions are the steps that others can see. Between them, only staged files change."""
    for step in itertools.count(1):
        copy = shutil.copytree(home, tmp_path / "copy")
        calls = itertools.count(1)

        def dying(real, calls=calls, step=step):
            def call(*arguments, **options):
                if next(calls) >= step:
                    raise Killed
                return real(*arguments, **options)

            return call

        with monkeypatch.context() as patch, Client(copy) as client:
            for name in ("replace", "unlink", "truncate", "rmdir"):
                patch.setattr(os, name, dying(getattr(os, name)))
            patch.setattr(os, "fsync", lambda descriptor: None)
            try:
                client.stores.existing("shop")
                break
            except Killed:
                pass
        # Format 1 is all that the earlier release opens.
        if (copy / "stores/shop/.afterturn/format").read_text() == "1\n":
            assert ids_in(copy / "stores/shop") == ids_in(root) and not files_with(copy, "unattributed")
        with Client(copy) as client:
            check_apart(client.store("shop"))
            assert client.store("shop").verify().edits == []
        shutil.rmtree(copy)
    assert step > 20


@pytest.mark.parametrize("later", [str(layout.FORMAT + 1), f"{layout.FORMAT} to {layout.FORMAT + 1}", ""])
def test_a_later_format_is_refused(store, root, later):
    (root / ".afterturn/format").write_text(later)
    with pytest.raises(StoreDamaged, match="upgrade afterturn"):
        store.list()
