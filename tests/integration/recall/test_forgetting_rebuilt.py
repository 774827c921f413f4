"""Forgetting outlasts a re-consolidation, and holds for what was extracted only afterwards."""

import pytest

from tests.inline import assistant, drain, tell, texts, user
from tests.integration.operations.test_reconsolidation import rebuild
from tests.integration.recall.test_forgetting import id_of, recalled, turn


@pytest.fixture
def store(client):
    return client.store()


def test_restatements_stay_forgotten(store):
    turn(store, "one", user("I was diagnosed with coeliac disease."))
    turn(store, "two", user("Dinner?"), assistant("Since you have coeliac disease, try a risotto."))
    turn(store, "three", user("I have coeliac disease."))
    store.forget(id_of(store, "diagnosed"))
    rebuild()
    assert texts(store) == []
    assert "coeliac" not in recalled(store, "coeliac disease", "risotto")


@pytest.mark.parametrize("by_feedback", [False, True])
def test_what_a_forgotten_update_had_replaced_still_holds(store, by_feedback):
    turn(store, "one", user("I live in Paris."), at="2026-01-05")
    turn(store, "two", user("I live in Berlin."), at="2026-02-05")
    if by_feedback:
        store.feedback("Forget that I live in Berlin")
    else:
        store.forget(id_of(store, "Berlin"))
    rebuild()
    assert texts(store) == ["The user lives in Paris."]


def test_what_was_said_anew_still_holds(store):
    turn(store, "one", user("I have asthma."))
    store.forget(id_of(store, "asthma"))
    turn(store, "two", user("I have asthma."))
    rebuild()
    assert [[cited.session for cited in memory.sources] for memory in store.list()] == [["two"]]


def test_the_profile_leaves_out_a_restatement_that_was_still_queued(store):
    tell(store, "I love jazz.")
    store.turn_end([user("I really enjoy jazz.")], session="late")
    store.forget(id_of(store, "jazz"))
    drain()
    assert "jazz" not in recalled(store, "What is the weather?", "What does the user like?")
