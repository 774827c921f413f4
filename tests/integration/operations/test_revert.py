"""A revert takes back what it names, restores what that had replaced, and keeps the rest."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest
from click.testing import CliRunner

from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.workers.cli.main import main
from tests.inline import drain, tell, texts, user

pytestmark = pytest.mark.both_backends


@pytest.fixture
def store(client):
    store = client.store()
    tell(store, "Our database is MySQL.", "2026-01-01", session="good")
    tell(store, "Our database is Oracle.", "2026-02-01", session="bad")
    return store


def sources(home):
    return {path: path.read_bytes() for path in home.glob("stores/*/sources/*")}


def test_a_revert_restores_what_was_superseded_and_can_be_reverted(store, home):
    bad = store.log()[0].id
    tell(store, "Our region is eu-west.", "2026-03-01")
    before, traces = store.list(all=True), sources(home)

    preview = store.revert(bad, dry_run=True)
    assert sorted(change.change for change in preview.changes) == ["archived", "restored"]
    assert (preview.commit, store.list(all=True)) == (None, before)

    done = store.revert(bad[:6])
    assert texts(store) == ["Our database is MySQL.", "Our region is eu-west."]
    assert "Oracle" not in store.recall("Which database?").context
    assert (store.log()[0].id, sources(home)) == (done.commit, traces)
    assert store.revert(bad).commit is None

    store.revert(done.commit)
    assert store.list(all=True) == before
    assert store.verify().damage == []


def test_a_later_version_stays_and_takes_over_the_chain(store):
    bad = store.log()[0].id
    tell(store, "Our database is Postgres.", "2026-03-01")
    assert store.revert(bad).conflicts == []
    first, _, last = store.list(all=True)
    assert (first.superseded_by, first.valid_to, last.supersedes) == (last.id, last.valid_from, [first.id])
    assert texts(store) == ["Our database is Postgres."]


def test_a_memory_that_was_said_again_later_keeps_that_evidence(store):
    bad = store.log()[0].id
    tell(store, "Our database is Oracle.", "2026-03-01", session="later")
    store.revert(bad)
    assert [(m.text, [e.session for e in m.sources]) for m in store.list()] == [
        ("Our database is Oracle.", ["later"])
    ]


def test_one_session_is_taken_out_of_a_shared_commit(client):
    store = client.store()
    store.turn_end([user("Our region is eu-west.")], session="good")
    store.turn_end([user("Our database is Oracle.")], session="bad")
    drain()
    assert len(store.log()) == 1
    store.revert(session="bad")
    assert texts(store) == ["Our region is eu-west."]


def test_a_time_range_spares_edits_and_what_lies_outside(store):
    since = datetime.now(UTC)
    tell(store, "Our database is DB2.", "2026-03-01")
    tell(store, "Our database is Informix.", "2026-04-01")
    until = datetime.now(UTC)
    tell(store, "Our region is eu-west.", "2026-05-01")
    assert len(store.revert(since=since, until=until).reverted) == 2
    assert texts(store) == ["Our database is Oracle.", "Our region is eu-west."]


@pytest.mark.one_machine
def test_a_hand_edit_is_a_conflict_that_is_named_and_kept(store):
    bad, path = store.log()[0].id, Path(store.list()[0].path)
    path.write_text(path.read_text() + "Version 19.\n")
    result = CliRunner().invoke(main, ["revert", bad])
    assert (result.exit_code, path.name in result.stderr) == (1, True)
    assert texts(store) == ["Our database is Oracle.\nVersion 19."]
    store.revert(store.log()[0].id)
    assert texts(store) == ["Our database is Oracle."]


def test_a_forgotten_memory_comes_back_into_its_place_in_time(client):
    store = client.store()
    tell(store, "Our database is MySQL.", "2026-01-01")
    store.forget(store.list()[0].id)
    forgetting = store.log()[0].id
    tell(store, "Our database is Postgres.", "2026-02-01")
    store.revert(forgetting)
    assert [memory.status for memory in store.list(all=True)] == ["superseded", "active"]


def test_show_gives_the_difference(store):
    shown = CliRunner().invoke(main, ["show", store.log()[0].id]).stdout
    assert all(
        line in shown for line in ("-status: active", "+status: superseded", "+Our database is Oracle.")
    )


def test_an_empty_or_unknown_choice_is_refused(store):
    with pytest.raises(InvalidInput, match="say what to revert"):
        store.revert()
    with pytest.raises(NotFound):
        store.revert("zzzzzz")


@pytest.mark.one_machine
def test_a_reverted_dream_is_not_dreamt_again(client, home):
    store = client.store()
    store.remember("The wiki is hosted on Outline.")
    tell(store, "Our region is eu-west.")
    shutil.copy(store.list()[0].path, home / "stores/default/memories/fact/copy.md")
    for _ in range(2):
        store.dream(wait=False)
        drain()
        if (last := store.log()[0]).stage == "dream":
            store.revert(last.id)
    assert [commit.stage for commit in store.log()].count("dream") == 1


def test_erasing_a_session_reaches_the_correction_of_its_memory(client, home):
    store = client.store()
    tell(store, "The Zanzibar service runs on port 3000.", session="secret")
    store.feedback("It's 8080, not 3000")
    assert texts(store) == ["The Zanzibar service runs on port 8080."]
    store.erase(session="secret")
    assert not [path for path in home.rglob("*") if path.is_file() and b"anzibar" in path.read_bytes()]
