"""`known_at` gives what the store believed then, whatever has changed since, but nothing forgotten or erased."""

from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations.repair import swap
from afterturn.pipeline.store.draft import commit_draft
from afterturn.pipeline.store.edits import adopt_edits
from tests.inline import drain, dream, tell

JENKINS = "Our CI is Jenkins."


def found(store, query, **options):
    return [(item.type, item.text) for item in store.recall(query, **options).items]


def now():
    return datetime.now(UTC)


def rewrite(memory, old, new):
    path = Path(memory.path)
    head, _, text = path.read_text().rpartition("---\n")
    path.write_text(f"{head}---\n{text.replace(old, new)}")


@pytest.fixture
def store(client):
    store = client.store()
    tell(store, JENKINS, "2024-01-05")
    return store


@pytest.mark.parametrize("effort", ["low", "high"])
def test_it_looks_behind_a_revert(store, effort):
    first = now()
    tell(store, "Our CI is Travis.", "2024-02-05")
    second = now()
    store.revert(since=first)
    assert found(store, "CI", effort=effort, known_at=first) == [("memory", JENKINS)]
    assert found(store, "CI", effort=effort, known_at=second) == [("memory", "Our CI is Travis.")]
    assert found(store, "CI", effort=effort, known_at=now()) == found(store, "CI") == [("memory", JENKINS)]


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.one_machine
def test_it_looks_behind_a_hand_edit(store, client, committed):
    then = now()
    rewrite(store.list()[0], "Jenkins", "Drone")
    if committed:
        adopt_edits(client.stores.existing("default"))
    assert found(store, "Jenkins", known_at=then) == [("memory", JENKINS)]
    assert found(store, "Drone", known_at=then) == []
    assert found(store, "CI", known_at=now().date()) == found(store, "CI") == [("memory", "Our CI is Drone.")]


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("removal", ["forget", "erase", "delete"])
@pytest.mark.one_machine
def test_what_was_forgotten_erased_or_deleted_stays_out(store, removal, edited):
    then = now()
    if edited:
        rewrite(store.list()[0], "Jenkins", "Drone")
    [memory] = store.list()
    if removal == "forget":
        store.forget(memory.id)
    elif removal == "erase":
        store.erase(memory=memory.id)
    else:
        Path(memory.path).unlink()
        store.list()
    assert store.recall("CI Jenkins", known_at=then).context == ""


def test_it_looks_behind_feedback(store):
    then = now()
    store.feedback("That is wrong.", memory=store.list()[0].id)
    assert (found(store, "CI"), found(store, "CI", known_at=then)) == ([], [("memory", JENKINS)])


def test_an_earlier_version_is_its_owners_only_and_keeps_its_day(store):
    start = now()
    tell(store, "I visited Kyoto on 10 August 2024.", "2024-09-10", user="ada")
    then = now()
    store.revert(since=start)
    august = {"since": "2024-08-01", "until": "2024-08-31", "known_at": then}
    assert [kind for kind, _ in found(store, "Kyoto", user="ada", **august)] == ["memory"]
    assert found(store, "Kyoto", user="bob", known_at=then) == found(store, "Kyoto", user="ada") == []


@pytest.mark.one_machine
def test_it_looks_behind_a_dream_until_what_the_dream_kept_is_forgotten(store, client):
    [original] = store.list()
    Path(original.path).with_name("mine.md").write_text("our CI is Jenkins")
    adopt_edits(client.stores.existing("default"))
    then = now()
    assert dream(client).retired == 1
    assert original.id not in [item.id for item in store.recall("CI").items]
    assert original.id in [item.id for item in store.recall("CI", known_at=then).items]
    store.forget(store.list()[0].id)
    assert found(store, "CI", known_at=then) == []


def test_it_looks_behind_a_reconsolidation(store, client):
    live = client.stores.existing("default")
    [memory] = live.catalog.memories()
    misread = memory.but(id="0123456789ab", path="memories/fact/misread.md", text="Our CI is Hudson.")
    commit_draft(live, lambda draft: (draft.remove(memory.id), draft.put(misread)), stage="validate")
    then = now()
    store.reconsolidate(wait=False)
    drain()
    with closing(Ledger(client.settings)) as ledger:
        swap.apply(client.stores, ledger, "default")
    assert found(store, "CI") == [("memory", JENKINS)]
    assert found(store, "Hudson", known_at=then) == [("memory", "Our CI is Hudson.")]
    store.forget(store.list()[0].id)
    assert found(store, "Hudson", known_at=then) == []
