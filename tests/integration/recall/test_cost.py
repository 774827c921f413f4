"""A recall's work follows what its reader may see, and not the other users or how often a fact has changed."""

from contextlib import closing

import pytest

from afterturn import Client
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.recall import vectors
from afterturn.pipeline.recall.embeddings.backlog import embed_backlog
from afterturn.pipeline.store.queries import full_text
from tests.benchmarks.many_users import (
    QUESTIONS,
    commit_statements,
    commit_users,
    copy_users,
    move,
    preference,
    statement,
)
from tests.embedder import ScriptedEmbedder


def steps(client, name, question, user):
    """How many instructions SQLite runs for one recall."""
    client.store(name).recall(question, user=user)
    counted = []
    db = client.stores.find(name).index.db
    db.set_progress_handler(lambda: counted.append(1), 1)
    client.store(name).recall(question, user=user)
    db.set_progress_handler(None, 1)
    return len(counted)


# A user with many rows is searched through the word lists, of which a larger store has more pages to pass.
@pytest.mark.parametrize(("few_rows", "most"), [(100, 1.1), (0, 2)])
def test_other_users_add_no_work_and_change_no_score(client, monkeypatch, few_rows, most):
    monkeypatch.setattr(full_text, "_FEW_ROWS", few_rows)
    monkeypatch.setattr("afterturn.pipeline.recall.recall.scan_if_small", lambda store: None)
    for name, copies in (("small", 1), ("large", 100)):
        commit_users(client.stores.for_writing(name), 2)
        copy_users(client.stores.for_writing(name), copies)
        for table in ("message_words", "reply_words", "memory_words"):  # Each segment has a fixed cost.
            client.stores.find(name).index.db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
    for question in QUESTIONS:
        small, large = (client.store(name).recall(question, user="user0") for name in ("small", "large"))
        assert [(i.id, i.score) for i in large.items] == [(i.id, i.score) for i in small.items] != []
        assert steps(client, "large", question, "user0") < most * steps(client, "small", question, "user0")


def test_a_fact_that_changed_often_costs_no_more_and_its_first_value_leads_to_its_last(client, monkeypatch):
    monkeypatch.setattr("afterturn.pipeline.recall.recall.scan_if_small", lambda store: None)
    statements = [preference("ada"), *(move("ada", number) for number in range(90))]
    commit_statements(client.stores.for_writing("default"), statements)
    executed = []
    client.stores.find("default").index.db.set_trace_callback(executed.append)
    for question in ("Where do I live?", "Recommend a restaurant in Lisbon"):
        executed.clear()
        items = client.store().recall(question, user="ada").items
        assert [item.text for item in items] == [statements[-1][1].text]
        assert sum("SELECT body" in sql for sql in executed) < 30


@pytest.mark.parametrize("few_rows", [200, 0])
def test_other_users_nearer_texts_do_not_crowd_out_a_users_own(home, monkeypatch, few_rows):
    monkeypatch.setattr(vectors, "_FEW_ROWS", few_rows)
    said = {f"user{number}": f"I have dog number {number}." for number in range(35)}
    said |= {f"other{number}": f"I drink tea number {number}." for number in range(35)}
    said["ada"] = "I walk my dog in Paris."
    with closing(ScriptedEmbedder()) as embedder:
        for name, value in embedder.environment().items():
            monkeypatch.setenv(name, value)
        with Client() as client:
            store = client.stores.for_writing("default")
            commit_statements(store, [statement(user, 0, text, text) for user, text in said.items()])
            embed_backlog(store, load_settings())
            assert [item.text for item in client.store().recall("pet", user="ada").items] == [said["ada"]]
