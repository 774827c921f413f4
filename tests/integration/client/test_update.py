"""`update` on every face, and what becomes of the old wording."""

import asyncio
import json
from datetime import timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner

from afterturn import AsyncClient
from afterturn.contracts.errors import InvalidInput, LimitExceeded, NotFound
from afterturn.workers.cli.main import main
from tests.inline import assistant, drain, dream, tell, texts, user
from tests.integration.client.test_remote import far, url  # noqa: F401 (fixtures)
from tests.serving import bearer, serve

NEW = "ann lives in Lyon."


@pytest.fixture
def store(client):
    store = client.store()
    first = [user("I live in Paris."), assistant("Paris is lovely in spring.")]
    store.turn_end(first, session="one", user="ann", at="2026-01-01")
    second = [user("Any plans for me?"), assistant("Since you live in Paris, try the Louvre.")]
    store.turn_end(second, session="two", user="ann", at="2026-02-01")
    drain()
    return store


@pytest.fixture
def old(store):
    (memory,) = store.list(user="ann")
    return memory


def served(store, memory):
    """All that an agent can be given about where ann lives, in lower case."""
    results = [store.recall(query, user="ann") for query in ("Where do I live?", "Paris", "live Louvre")]
    results += [store.read(memory.id, user="ann"), store.profile(user="ann", cues=True)]
    results += [store.summary(user="ann"), store.summary(user="ann", session="one")]
    return "".join(result.model_dump_json() for result in results).lower()


def test_the_new_text_takes_the_place_of_the_old_until_it_is_reverted(client, store, old):
    assert "you live in paris" in served(store, old) and store.why(old.id, user="ann").checks
    commits = len(store.log(all=True))
    new = store.update(old.id, text=NEW, user="ann")
    assert (new.id, new.user, new.value, new.key) == (old.id, "ann", "Lyon", old.key)
    assert len(store.log(all=True)) == commits + 1 and texts(store, user="ann", all=True) == [NEW]
    why = store.why(old.id, user="ann")
    assert (why.checks, why.model, why.memory.origin) == ([], None, "edited")
    assert [commit.stage for commit in why.history] == ["update", "validate"]
    assert "origin: edited" in Path(new.path).read_text()
    assert "lyon" in served(store, old) and "paris" not in served(store, old)
    client.stores.existing("default").index.discard()
    assert "paris" not in served(store, old) and not store.verify().damage

    store.revert(why.history[0].id)
    assert store.list(user="ann") == [old] and store.why(old.id, user="ann").checks
    assert "lovely" in served(store, old) and "lyon" not in served(store, old)


def test_each_of_two_updates_is_reverted_in_turn(store, old):
    store.update(old.id, text=NEW)
    store.update(old.id, text="ann lives in Nice.")
    second, first, _ = store.why(old.id, user="ann").history
    store.revert(second.id)
    assert texts(store, user="ann") == [NEW] and "paris" not in served(store, old)
    store.revert(first.id)
    assert "i live in paris" in served(store, old)


@pytest.mark.parametrize(
    ("text", "city"),
    [(NEW, "Paris"), ("I live in Lyon.", "Oslo"), ("User lives in Lyon.", "Oslo"), ("Lives in Lyon", "Oslo")],
)
def test_a_later_statement_supersedes_it(store, old, text, city):
    store.update(old.id, text=text)
    tell(store, f"I live in {city}.", user="ann")
    (current,) = store.list(user="ann")
    assert (current.value, current.supersedes) == (city, [old.id])
    assert city in store.recall("Where do I live?", user="ann").context


def test_a_new_topic_is_superseded_only_on_that_topic(store, old):
    store.update(old.id, text="ann works at Acme.")
    tell(store, "I live in Oslo.", user="ann")
    assert "ann works at Acme." in texts(store, user="ann")
    tell(store, "I no longer work at Acme.", user="ann")
    assert "ann works at Acme." not in texts(store, user="ann")


def test_dreams_and_reconsolidation_keep_it(client, store, old):
    store.update(old.id, text=NEW, tags=["home"])
    dream(client)
    store.reconsolidate(wait=False)
    drain()
    assert not store.reconsolidate(apply=True, wait=False).pending
    assert [(m.id, m.text, m.tags) for m in store.list(user="ann", all=True)] == [(old.id, NEW, ["home"])]
    assert "paris" not in served(store, old)


def test_a_secret_is_redacted_and_erasure_takes_every_wording(store, old, home):
    secret = "ghp_" + "a1B2" * 9
    assert secret not in store.update(old.id, text=f"ann lives in Lyon, with the key {secret}.").text
    store.erase(session="one", user="ann")
    kept = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).lower()
    assert b"lyon" not in kept and b"lives in paris" not in kept and b"lives-in-paris" not in kept


@pytest.mark.parametrize("is_remote", [False, True])
def test_tags_metadata_and_expiry_are_set_and_cleared(store, old, request, is_remote):
    face = request.getfixturevalue("far").store() if is_remote else store
    new = face.update(old.id, tags=["a"], metadata={"n": 1}, expires=timedelta(days=1), user_id="ann")
    assert (new.text, new.tags, new.metadata, bool(new.expires)) == (old.text, ["a"], {"n": 1}, True)
    assert store.why(old.id, user="ann").checks
    assert face.update(old.id, metadata={"n": True}).metadata["n"] is True
    assert face.update(old.id, text=NEW).expires == new.expires
    face.update(old.id, expires="2020-01-01")
    assert "Lyon" not in store.recall("Where do I live?", user="ann").context
    cleared = face.update(old.id, tags=[], metadata=None, expires=None)
    assert (cleared.tags, cleared.metadata, cleared.expires) == ([], {}, None)
    assert "Lyon" in store.recall("Where do I live?", user="ann").context


def test_no_change_by_id_gives_an_expired_memory(store, old):
    store.update(old.id, expires="2020-01-01")
    for change in (
        store.forget,
        store.approve,
        lambda id: store.update(id, tags=["a"]),
        lambda id: store.update(id, expires="2021-01-01"),
        lambda id: store.feedback("That is wrong.", memory=id),
    ):
        with pytest.raises(NotFound):
            change(old.id)
    assert store.update(old.id, expires="1d").status == "active"


def test_what_is_refused_or_changes_nothing_makes_no_commit(store, old):
    log = store.log(all=True)
    for changes, error in (
        ({}, InvalidInput),
        ({"text": " "}, InvalidInput),
        ({"text": "x " * 1_000_000}, LimitExceeded),
        ({"tags": "one"}, InvalidInput),
        ({"text": NEW, "expires": "soon"}, InvalidInput),
        ({"kind": "task"}, InvalidInput),
        ({"text": NEW, "user": "bo"}, NotFound),
    ):
        with pytest.raises(error):
            store.update(old.id, **changes)
    assert store.update(old.id, text=old.text, tags=[]) == old and store.log(all=True) == log
    store.forget(old.id)
    with pytest.raises(InvalidInput, match="archived"):
        store.update(old.id, text=NEW)


def test_the_other_faces(client, store, old):
    def run(*words):
        return json.loads(CliRunner().invoke(main, ["update", old.id, *words, "--json"]).stdout)

    assert run("--text", NEW, "--tag", "a", "--meta", "k=v", "--expires", "1d")["metadata"] == {"k": "v"}
    cleared = run("--no-tags", "--no-meta", "--expires", "never")
    assert (cleared["text"], cleared["tags"], cleared["metadata"], cleared["expires"]) == (NEW, [], {}, None)
    assert asyncio.run(AsyncClient().store().update(old.id, expires="1d")).expires
    path = f"/v1/stores/default/memories/{old.id}"
    with serve(client) as api:
        for name, level, status in (("bo", "write", 404), ("ann", "read", 403), ("ann", "write", 200)):
            headers = bearer(client, "default", level=level, user=name)
            answer = api.patch(path, json={"expires": None}, headers=headers)
            assert answer.status_code == status
        assert (answer.json()["text"], answer.json()["expires"]) == (NEW, None)


@pytest.mark.one_machine
def test_a_text_that_was_edited_in_its_file_is_not_shown_as_checked(store, old):
    file = Path(old.path)
    file.write_text(file.read_text().replace(old.text, NEW))
    why = store.why(old.id, user="ann")
    assert (why.memory.text, why.checks, why.model) == (NEW, [], None)


def test_the_feed_has_one_item_for_it_and_one_for_its_revert(store, old):
    cursor = store.changes(user="ann").cursor
    store.update(old.id, text=NEW)
    store.revert(store.log()[0].id)
    assert [(item.type, item.memory) for item in store.changes(cursor, user="ann").items] == [
        ("updated", old.id)
    ] * 2
