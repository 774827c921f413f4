"""Recall for one user, or for an earlier time, goes only by what that view can know."""

from datetime import UTC, datetime
from itertools import permutations

import pytest

from afterturn.contracts.errors import NotFound
from tests.inline import tell

EU, US = "Our region is eu-west.", "Our region is us-east."


def found(store, query, **options):
    return [item.text for item in store.recall(query, **options).items]


@pytest.mark.parametrize(
    "order", list(permutations([(EU, "2026-01-02", "u1"), (EU, "", "u2"), (US, "2026-02-01", "u1")]))
)
@pytest.mark.parametrize("day", ["2026-01-01", "2026-01-03"])
def test_what_two_users_said_holds_for_the_one_who_did_not_change_it(client, order, day):
    store = client.store()
    for text, at, user in order:
        tell(store, text, at or day, user=user)
    assert (found(store, "region", user="u1"), found(store, "region", user="u2")) == ([US], [EU])
    tell(store, "Our region is ap-south.", "2026-03-01", user="u2")
    assert found(store, "region", user="u2") == ["Our region is ap-south."]
    assert found(store, "region", user="u2", as_of="2026-02-15") == [EU]


def test_an_instruction_that_two_users_gave_goes_on_standing_for_the_other_user(client):
    store = client.store()
    for day, (user, language) in enumerate([("u1", "German"), ("u2", "German"), ("u1", "English")], 1):
        tell(store, f"Always answer in {language}.", f"2026-01-0{day}", user=user)
    blocks = [store.recall("zebra", user=user).context for user in ("u1", "u2")]
    assert [("German" in block, "English" in block) for block in blocks] == [(False, True), (True, False)]


def test_two_users_may_each_know_a_maria(client):
    store = client.store()
    tell(store, "Maria lives in Lyon.", "2026-01-01", user="u1")
    tell(store, "Maria lives in Bergen.", "2026-02-01", user="u2")
    assert [found(store, "Where does Maria live?", user=user) for user in ("u1", "u2", None)] == [
        ["Maria lives in Lyon."],
        ["Maria lives in Bergen."],
        [],
    ]


def test_an_operators_correction_must_say_whose_memory_it_means(client):
    store = client.store()
    tell(store, EU, "2026-01-01", user="u1")
    tell(store, EU, "2026-01-02", user="u2")
    unclear = store.feedback("Our region is us-east, not eu-west.", all_users=True)
    assert (unclear.actions, {memory.user for memory in unclear.candidates}) == ([], {"u1", "u2"})
    store.feedback("It is us-east, not eu-west.", memory=store.list(user="u2")[0].id)
    assert [[memory.text for memory in store.list(user=user)] for user in ("u1", "u2")] == [[EU], [US]]


def test_an_empty_user_is_nobody(client):
    store = client.store()
    theirs = store.remember(EU, user="u1")
    store.remember("The region list is public.", user="")
    assert found(store, "region", user="") == ["The region list is public."]
    with pytest.raises(NotFound):
        store.feedback("That is outdated.", memory=theirs.id, user="")
    assert store.feedback("Always squash commits.", user="").actions[0].memory.sources[0].user is None


def test_a_version_that_arrives_late_does_not_change_what_was_believed(client):
    store = client.store()
    tell(store, "Our CI is Jenkins.", "2026-01-01")
    tell(store, "Our CI is Buildkite.", "2026-03-01")
    then = datetime.now(UTC)
    tell(store, "Our CI is Travis.", "2026-02-01")
    assert found(store, "CI", known_at=then, as_of="2026-02-15") == ["Our CI is Jenkins."]
    assert found(store, "CI", known_at=then) == ["Our CI is Buildkite."]
    assert found(store, "CI", as_of="2026-02-15") == ["Our CI is Travis."]
