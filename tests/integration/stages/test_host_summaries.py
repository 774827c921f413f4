"""A host's summary adds what is unknown and undoes nothing. Prompts do not repeat what was forgotten."""

import pytest

from afterturn.testing import ScriptedModel, default_script
from tests.inline import assistant, drain, tell, texts, user

HEADING = "Summary of the conversation so far: "


def compact(store, summary):
    store.compaction([user(HEADING + summary)], session="later", user="ann")
    drain()


def holding(store, word, **options):
    return [text for text in texts(store, user="ann", **options) if word in text]


@pytest.fixture
def store(client):
    store = client.store()
    tell(store, "I live in Lyon.", "2024-01-01T10:00:00Z", user="ann")
    return store


def test_a_summary_does_not_undo_a_correction(store):
    tell(store, "I live in Paris.", "2024-02-01T10:00:00Z", user="ann")
    compact(store, "the user lives in Lyon.")
    assert holding(store, "Paris") and not holding(store, "Lyon")
    assert len(holding(store, "Lyon", all=True)) == 1


def test_a_summary_does_not_bring_back_what_was_forgotten(store):
    (memory,) = store.list(user="ann")
    store.forget(memory.id, user="ann")
    compact(store, "the user lives in Lyon.")
    assert [one.status for one in store.list(user="ann", all=True)] == ["archived"]


def test_a_summary_adds_what_is_unknown_and_replaces_nothing(store):
    compact(store, "the user lives in Oslo. The user works at Acme.")
    assert holding(store, "Lyon") and holding(store, "Acme") and not holding(store, "Oslo", all=True)


def test_a_message_about_the_user_service_is_not_a_summary(store):
    tell(store, "The user service runs on port 8080.", "2024-02-01T10:00:00Z", user="ann")
    tell(store, "The user service now runs on port 9090.", "2024-03-01T10:00:00Z", user="ann")
    assert holding(store, "9090") and not holding(store, "8080")


def test_a_prompts_context_leaves_out_what_was_forgotten(client, monkeypatch):
    store = client.store()
    store.turn_end([user("I live in Lyon. The tram was late."), assistant("Lyon is lovely.")], session="s")
    drain()
    store.forget(next(memory.id for memory in store.list() if "Lyon" in memory.text))
    prompts = []

    def script(asked):
        prompts.append(repr(asked))
        return default_script(asked)

    with ScriptedModel(script) as server:
        for name, value in server.environment("openai").items():
            monkeypatch.setenv(name, value)
        tell(store, "I work at Acme.", session="s")
    assert any("The tram was late" in prompt for prompt in prompts)
    assert not any("Lyon" in prompt for prompt in prompts)


def test_a_summary_does_not_undo_an_update(store):
    store.update(store.list(user="ann")[0].id, text="ann lives in Paris.")
    compact(store, "the user lives in Lyon.")
    assert holding(store, "Paris") and not holding(store, "Lyon")
    assert "Lyon" not in store.recall("Where does the user live?", user="ann").context
