"""Recall at high effort, through the client: with no model, and against the scripted server."""

import json

import pytest

from afterturn import Client
from afterturn.contracts.queries import Query
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.recall.deep.rounds import search_deeply
from afterturn.testing import Raw, ScriptedModel, default_script
from tests.inline import tell

WHERE = "Where does the manager of Ines Prado live?"


@pytest.fixture
def store(client):
    store = client.store()
    tell(store, "Ines Prado reports to Tomas Veld.", at="2024-01-01T10:00:00Z")
    tell(store, "Tomas Veld lives in Ghent.", at="2024-01-02T10:00:00Z")
    tell(store, "Noor Haddad lives in Tunis.", at="2024-01-03T10:00:00Z")
    return store


@pytest.fixture
def server():
    with ScriptedModel() as server:
        yield server


def deep(store, question, **options):
    return [item.text for item in store.recall(question, effort="high", **options).items]


def with_model(server, monkeypatch, question, **tasks):
    server.script = lambda request: tasks.get(request.task, default_script)(request)
    for name, value in server.environment().items():
        monkeypatch.setenv(name, value)
    with Client() as client:
        return client.store().recall(question, effort="high")


def test_a_chain_of_four_facts_ends_in_the_first_item(store):
    tell(store, "Tomas Veld is married to Greta Lund.")
    tell(store, "Greta Lund works at Halden Optics.")
    tell(store, "The chief financial officer of Halden Optics is Piet Okoro.")
    question = "Who is the financial officer of the employer of the wife of Ines Prado's boss?"
    result = store.recall(question, effort="high", answer=True, explain=True)
    assert result.answer == "The chief financial officer of Halden Optics is Piet Okoro."
    assert [item.text.split()[0] for item in result.items[1:4]] == ["Greta", "Tomas", "Ines"]
    assert result.rounds == 3
    assert result.items[0].channels["chain"] > 0
    assert [item.score for item in result.items] == sorted(
        (item.score for item in result.items), reverse=True
    )
    assert len(deep(store, question, limit=2)) == 2


def test_it_stops_when_it_has_enough(store):
    assert store.recall("Where does Tomas Veld live?", effort="high").rounds == 1
    assert store.recall(WHERE, effort="high").rounds == 2


def test_a_relation_is_followed_backwards(store):
    tell(store, "Noor Haddad works at Halden Optics.")
    assert deep(store, "Where does the employee of Halden Optics live?")[0] == "Noor Haddad lives in Tunis."


def test_the_last_link_may_be_a_message_that_gave_no_memory(store):
    tell(store, "What a fine cello Tomas Veld has!")
    tell(store, "What a fine cello the boss of that shop has!")
    first = store.recall("Has the boss of Ines Prado got a cello?", effort="high").items[0]
    assert (first.type, first.text) == ("message", "What a fine cello Tomas Veld has!")


def test_facts_that_lead_nowhere_do_not_displace_what_search_found(store):
    tell(store, "Noor Haddad loves sailing. Noor Haddad loves figs.")
    tell(store, "What a fine cello that was!")
    question = "Which cello did Noor Haddad tune?"
    assert deep(store, question, limit=2) == [item.text for item in store.recall(question, limit=2).items]


def test_a_chain_starts_at_the_asker_an_alias_or_part_of_a_name(store):
    tell(store, "My sister is Noor Haddad.")
    tell(store, "Ines Prado, also known as Nessa, likes chess.")
    assert deep(store, "Where does my sister live?")[0] == "Noor Haddad lives in Tunis."
    assert deep(store, "Where does Nessa's boss live?")[0] == "Tomas Veld lives in Ghent."
    assert deep(store, "Where does Ines's boss live?")[0] == "Tomas Veld lives in Ghent."


def test_the_newer_of_two_standing_statements_is_followed_first(store):
    tell(store, "Kestrel was developed by Tomas Veld.", at="2024-02-01T10:00:00Z")
    tell(store, "Kestrel was developed by Noor Haddad.", at="2024-03-01T10:00:00Z")
    assert deep(store, "Where does the developer of Kestrel live?")[0] == "Noor Haddad lives in Tunis."


def test_a_chain_continues_from_the_entity_that_ends_a_value(store):
    tell(store, "Noor Haddad is responsible for the rollout of billing.")
    tell(store, "Billing is owned by Tomas Veld.")
    found = deep(store, "Where does the owner of Noor Haddad's rollout live?")
    assert found[0] == "Tomas Veld lives in Ghent."


def test_each_link_is_taken_from_the_time_asked_about(store):
    before = store.log()[0].at
    tell(store, "Tomas Veld moved to Turin.", at="2024-06-01T10:00:00Z")
    now = deep(store, WHERE)
    assert "Turin" in now[0]
    assert "Ghent" not in " ".join(now)
    for then in ({"as_of": "2024-03-01T00:00:00Z"}, {"known_at": before}):
        found = deep(store, WHERE, **then)
        assert found[0] == "Tomas Veld lives in Ghent."
        assert "Turin" not in " ".join(found)
    first = store.recall("Where did the manager of Ines Prado live in March 2024?", effort="high").items[0]
    assert (first.text, first.history) == ("Tomas Veld lives in Ghent.", True)


def test_no_chain_runs_through_what_is_forgotten_or_another_users(store):
    tell(store, "Tomas Veld is married to Greta Lund.", user="bo")
    store.remember("Ines Prado's manager is Tomas Veld.")
    question = "Who is the wife of the manager of Ines Prado?"
    assert "Greta" in deep(store, question, user="bo")[0]
    assert "Greta" not in " ".join(deep(store, question, user="al"))
    store.forget(next(memory.id for memory in store.list(user="bo") if "Greta" in memory.text))
    assert "Greta" not in " ".join(deep(store, question, user="bo"))


@pytest.mark.parametrize("question", ["Which zeppelin crashed?", "Do I like zeppelins?", "?"])
def test_a_question_about_nothing_stored_finds_nothing(store, server, monkeypatch, question):
    tell(store, "I like chess.")
    assert deep(store, question) == []
    assert with_model(server, monkeypatch, question).items == []
    assert [request.task for request in server.requests] == ["analyse"]


def test_a_model_asks_for_what_is_missing_and_orders_what_helps(store, server, monkeypatch):
    def suffice(request):
        useful = [item["id"] for item in request.items if "Tunis" in item["text"]]
        return {"enough": bool(useful), "useful": ["made-up", *useful], "queries": ["Noor Haddad"]}

    result = with_model(
        server, monkeypatch, "Any Belgians?", analyse=lambda _: {"queries": ["Ghent"]}, suffice=suffice
    )
    assert [item.text for item in result.items] == [
        "Noor Haddad lives in Tunis.",
        "Tomas Veld lives in Ghent.",
    ]
    assert (result.rounds, result.usage.calls) == (2, 3)
    assert [*map(json.loads, server.requests[-1].section("searched"))] == [
        "Any Belgians?",
        "Ghent",
        "Noor Haddad",
    ]


def test_a_model_that_never_has_enough_gets_three_rounds(store, server, monkeypatch):
    def suffice(request):
        return {"enough": False, "queries": [f"search {len(server.requests)}"]}

    result = with_model(server, monkeypatch, WHERE, suffice=suffice)
    assert (result.rounds, result.items[0].text) == (3, "Tomas Veld lives in Ghent.")


def test_a_model_that_fails_leaves_the_chains(store, server, monkeypatch):
    result = with_model(server, monkeypatch, WHERE, analyse=lambda _: Raw(401))
    assert result.items[0].text == "Tomas Veld lives in Ghent."
    assert result.warnings


def test_the_hypothesis_is_embedded_and_gives_no_keywords(client, store, server):
    embedded = []
    analysis = {"queries": [], "hypothesis": "A zeppelin crashed in Tunis."}
    server.script = lambda request: analysis
    model = Model("openai:scripted", server.url)
    found = search_deeply(
        client.stores.find(store.name), Query(text="Any zeppelins?"), embedded.append, model
    )
    assert found == ([], 1)
    assert embedded == ["Any zeppelins?", "A zeppelin crashed in Tunis."]
