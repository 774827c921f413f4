"""The change feed: every way of changing a store shows in it, and its cursors outlive erasure and reindexing."""

import io
import shutil
from pathlib import Path

import pytest

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.operations.store_setup import rebuild_index
from afterturn.pipeline.portability.imports import import_store
from afterturn.pipeline.store.edits import adopt_edits
from afterturn.workers.services.sweeper import sweep
from tests.inline import drain, dream, tell
from tests.serving import bearer, serve

pytestmark = pytest.mark.both_backends


def seen(store, cursor=None, **reader):
    feed = store.changes(cursor, **(reader or {"all_users": True}))
    return [(item.type, item.memory or item.skill, item.user) for item in feed.items]


def now(store):
    return store.changes("now").cursor


def files_holding(home, word):
    return [path for path in home.rglob("*") if path.is_file() and word.encode() in path.read_bytes()]


def test_an_empty_store_has_a_cursor_that_can_be_polled(client):
    store = client.store()
    start = store.changes()
    assert start.items == []
    memory = store.remember("We deploy on Tuesdays.")
    feed = store.changes(start.cursor)
    assert [(i.type, i.memory, i.commit) for i in feed.items] == [("added", memory.id, store.log()[0].id)]
    again = store.changes(feed.cursor)
    assert (again.items, again.cursor) == ([], feed.cursor)


def test_the_pipeline_pins_forgetting_and_revert(client):
    store = client.store()
    tell(store, "I live in Oslo.", at="2024-01-01")
    tell(store, "I live in Bergen.", at="2024-06-01")
    oslo, bergen = (memory.id for memory in store.list(all=True))
    assert seen(store)[0] == ("added", oslo, None)
    assert set(seen(store)[1:]) == {("retired", oslo, None), ("added", bergen, None)}
    cursor = now(store)
    store.pin(bergen)
    store.forget(bergen)
    store.revert(store.log()[0].id)
    assert [kind for kind, memory, _ in seen(store, cursor) if memory == bergen] == [
        "updated",
        "retired",
        "added",
    ]


@pytest.mark.one_machine
def test_following_the_feed_mirrors_the_active_memories(client):
    store, mirror = client.store(), set()
    root = client.stores.folder / "default"

    def follow(cursor):
        feed = store.changes(cursor)
        for item in feed.items:
            (mirror.add if item.type in ("added", "updated") else mirror.discard)(item.memory)
        assert feed.items and mirror == {memory.id for memory in store.list()}
        return feed

    for month, text in enumerate(["Ada speaks French.", "Ada speaks German.", "Bob lives in Paris."], 1):
        tell(store, text, at=f"2026-0{month}-01")
    feed = follow(None)
    (root / "memories/fact/bob.md").write_text("bob lives in Paris\n")
    assert dream(client).retired == 1
    feed = follow(feed.cursor)
    store.set_schema("entities:\n  person:\n    properties:\n      speak: one\n")
    store.reconsolidate(wait=False)
    drain()
    store.reconsolidate(apply=True, wait=False)
    feed = follow(feed.cursor)
    memory = store.update(store.list()[0].id, text="Ada speaks Danish.")
    assert [(item.type, item.memory) for item in follow(feed.cursor).items] == [("updated", memory.id)]


@pytest.mark.one_machine
def test_hand_edits_have_the_ids_and_owners_that_the_store_gives_them(client):
    store = client.store()
    memory = store.remember("I prefer tea.", user="ana")
    path, local = Path(memory.path), client.stores.existing("default")

    def edit(action):
        cursor = now(store)
        action()
        adopt_edits(local)
        return seen(store, cursor)

    moved, copied = path.with_name("moved.md"), path.with_name("copied.md")
    assert edit(lambda: path.write_text(path.read_text() + "Green.\n")) == [("updated", memory.id, "ana")]
    assert edit(lambda: path.rename(moved)) == [("updated", memory.id, "ana")]
    added = edit(lambda: shutil.copy(moved, copied))
    [copy] = {one.id for one in store.list(user="ana")} - {memory.id}
    assert added == [("added", copy, "ana")]
    assert edit(copied.unlink) == [("retired", copy, "ana")]

    other = store.remember("I play chess.", user="ana")
    edit(lambda: Path(other.path).write_text("I play go.\n"))
    assert seen(store, user="ben") == []


@pytest.mark.one_machine
def test_a_memory_that_changes_hands_is_retired_for_its_former_owner_only(client):
    store = client.store()
    memory = store.remember("I prefer tea.", user="ana")
    cursor, path = now(store), Path(memory.path)
    path.write_text(path.read_text().replace('"ana"', '"ben"'))
    adopt_edits(client.stores.existing("default"))
    assert seen(store, cursor, user="ana") == [("retired", memory.id, "ana")]
    assert seen(store, cursor, user="ben") == seen(store, cursor) == [("updated", memory.id, "ben")]


@pytest.mark.parametrize("target", [{"user": "anastasia"}, {"session": "first"}])
def test_erasure_keeps_every_place_and_takes_the_name(client, home, target):
    store = client.store()
    for name, session, city in [("anastasia", "first", "Oslo"), ("benedikt", "second", "Lima")]:
        said = f"I live in {city}. My favourite colour is green."
        store.turn_end([{"role": "user", "content": said}], user=name, session=session)
    drain()
    before = store.changes(all_users=True).items
    hers = [item.memory for item in before if item.user == "anastasia"]
    assert len(hers) == 2 and len(before) == 4 and len({item.commit for item in before}) == 1

    store.erase(**target)
    after = store.changes(all_users=True).items
    assert after[:4] == [item.but(user=None) if item.memory in hers else item for item in before]
    assert seen(store, before[-1].cursor) == [("erased", memory, None) for memory in hers]
    assert seen(store, before[-1].cursor, user="anastasia") == seen(store, before[-1].cursor)
    assert seen(store, before[-1].cursor, user="benedikt") == []
    assert files_holding(home, "anastasia") == []

    rebuild_index(client.stores.existing("default"))
    for place, item in enumerate(after, 1):
        assert store.changes(item.cursor, all_users=True).items == after[place:]

    store.erase(everything=True)
    last = store.changes(all_users=True).items
    assert [item.cursor for item in last[:6]] == [item.cursor for item in after]
    assert [item.type for item in last[6:]] == ["erased", "erased"]
    assert files_holding(home, "benedikt") == [] and not store.verify().damage


def test_erasing_a_successor_brings_back_what_it_replaced(client):
    store = client.store()
    tell(store, "I live in Oslo.", at="2024-01-01", user="ana")
    tell(store, "I live in Bergen.", at="2024-06-01", user="ana")
    oslo, bergen = (memory.id for memory in store.list(all=True, user="ana"))
    cursor = now(store)
    store.erase(memory=bergen)
    assert seen(store, cursor) == [("erased", bergen, None), ("added", oslo, "ana")]


@pytest.mark.one_machine
def test_an_id_that_a_person_wrote_is_erased_too(client, home):
    store = client.store()
    folder = Path(store.remember("We deploy on Tuesdays.").path).parent
    (folder / "note.md").write_text("---\nid: has-asthma\nuser: ana\n---\nShe needs an inhaler.\n")
    store.erase(user="ana")
    assert seen(store)[1:] == [("added", None, None), ("erased", None, None)]
    assert files_holding(home, "asthma") == []


def test_skills_have_their_own_types(client, home, tmp_path):
    store, folder = client.store(), tmp_path / "brew-tea"
    folder.mkdir()
    for step in ("Boil water.", "Warm the pot."):
        head = "name: brew-tea\ndescription: Use when making tea.\nmetadata:\n  user: ana"
        (folder / "SKILL.md").write_text(f"---\n{head}\n---\n{step}\n")
        store.skills.add(folder)
    store.skills.rollback("brew-tea")
    store.skills.rollback("brew-tea")
    kinds = ["skill_added", "skill_updated", "skill_updated", "skill_retired"]
    assert seen(store) == [(kind, "brew-tea", "ana") for kind in kinds]
    assert seen(store, user="ben") == []
    store.erase(user="ana")
    assert seen(store) == [(kind, None, None) for kind in [*kinds, "skill_erased"]]
    assert files_holding(home, "brew-tea") == []


def test_a_sweep_records_skills_that_are_edited_by_hand(client):
    store = client.store()
    store.remember("We deploy on Tuesdays.")
    cursor = now(store)
    path = client.stores.folder / "default/skills/brew-tea/SKILL.md"
    path.parent.mkdir(parents=True)
    for step in ("Boil water.", "Warm the pot.", "Warm the pot."):
        path.write_text(f"---\nname: brew-tea\ndescription: Use when making tea.\n---\n{step}\n")
        sweep(client.stores)
    shutil.rmtree(path.parent)
    sweep(client.stores)
    assert [kind for kind, _, _ in seen(store, cursor)] == ["skill_added", "skill_updated", "skill_retired"]
    assert not store.verify().damage


def test_an_imported_store_has_the_same_feed(client):
    store, archive = client.store(), io.BytesIO()
    store.remember("We deploy on Tuesdays.")
    store.erase(memory=store.remember("I prefer tea.", user="ana").id)
    store.export(archive)
    archive.seek(0)
    import_store(client.stores, archive, "copy")
    assert client.store("copy").changes(all_users=True) == store.changes(all_users=True)


def test_readers_get_their_own_in_pages(client):
    store = client.store()
    owners = ["ana", "ben", None, "ana"]
    ids = [store.remember(f"Locker {n} is mine.", user=owner).id for n, owner in enumerate(owners)]
    first = store.changes(user="ana", limit=2)
    second = store.changes(first.cursor, user="ana", limit=2)
    assert [item.memory for item in first.items + second.items] == [ids[0], ids[2], ids[3]]
    assert (first.more, second.more) == (True, False)
    assert [item.memory for item in store.changes().items] == [ids[2]] and store.changes().warnings
    with serve(client) as api:
        url, headers = "/v1/stores/default/changes", bearer(client, "default", level="read", user="ben")
        assert [item["memory"] for item in api.get(url, headers=headers).json()["items"]] == ids[1:3]
        assert api.get(f"{url}?user=ana", headers=headers).status_code == 403
        assert api.get(f"{url}?all_users=true", headers=headers).status_code == 403


def test_a_cursor_from_elsewhere_is_refused(client):
    store, other = client.store(), client.store("other")
    store.remember("We deploy on Tuesdays.")
    other.remember("We deploy on Fridays.")
    for cursor in (now(other), "yesterday", "9" * 40 + "-1-ab"):
        with pytest.raises(InvalidInput, match="cursor"):
            store.changes(cursor)
