"""Forgetting and correcting reach restatements, and leave other uses of the same words alone."""

import pytest

from tests.inline import assistant, drain, tell, texts, user
from tests.integration.recall.test_forgetting import id_of, recalled, turn


@pytest.fixture
def store(client):
    return client.store()


OTHER_USES = {
    "flight": "My Berlin flight leaves at 9am on 5 January.",
    "dentist": "My dentist in Berlin is Dr Roth.",
    "office": "My office in Berlin has no lift.",
    "flat": "My flat in Berlin is small.",
    "train": "My Berlin train leaves at 9.",
}


@pytest.mark.parametrize("corrected", [False, True])
def test_memories_about_something_else_stay(store, corrected):
    for text in ["I live in Berlin.", *OTHER_USES.values()]:
        tell(store, text)
    if corrected:
        store.feedback("I live in Paris, not Berlin")
    else:
        store.forget(id_of(store, "lives in"))
    for topic, text in OTHER_USES.items():
        items = {item.id: item for item in store.recall(topic).items}
        assert items[id_of(store, topic)].sources[0].quote.rstrip(".") == text.rstrip(".")


def test_messages_about_something_else_stay(store):
    tell(store, "My favourite language is Python")
    question = user("My Python script crashes on startup with a KeyError")
    turn(store, "two", question, assistant("Your Python script reads a missing key."))
    store.forget(id_of(store, "favourite"))
    shown = recalled(store, "script KeyError", "missing key")
    assert "Python script crashes" in shown and "Python script reads" in shown


def test_a_memory_that_says_more_is_withheld_but_not_archived(store):
    tell(store, "I'm an engineer at Acme, how do I ask for a raise?", session="one")
    tell(store, "I work at Acme")
    store.forget(id_of(store, "works at"))
    assert "Acme" not in recalled(store, "engineer", "Where do I work?", "raise") + store.summary().summary
    assert texts(store) == ["The user is an engineer at Acme."]


def test_a_correction_does_not_hide_a_memory_that_says_more(store):
    tell(store, "I'm an engineer at Acme.")
    tell(store, "I work at Acme.")
    tell(store, "I work at Globex.")
    assert id_of(store, "engineer") in [item.id for item in store.recall("engineer").items]


@pytest.mark.parametrize(
    "summary",
    [
        "Summary of the conversation so far: the user is allergic to peanuts and wants a picnic.",
        "The user wants a picnic. The user is allergic to peanuts.",
        "[Conversation summary]\nI am allergic to peanuts. I want a picnic.",
    ],
)
def test_tool_results_and_later_summaries_do_not_bring_it_back(store, summary):
    note = {"role": "tool", "name": "crm", "content": "Note: customer is allergic to peanuts"}
    turn(store, "one", user("Look up my account"), note)
    tell(store, "I am allergic to peanuts")
    store.forget(id_of(store, "peanuts"))
    store.compaction([user(summary)], session="one")
    drain()
    shown = recalled(store, "peanuts", "allergic", "customer note", "picnic") + store.summary().summary
    assert "picnic" in shown and "to peanuts" not in shown
    store.remember("The user is allergic to peanuts.")
    assert "to peanuts" in recalled(store, "allergy")
