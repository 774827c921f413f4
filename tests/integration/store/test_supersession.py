"""What holds depends on when things were said, never on the order in which they arrive."""

import itertools

import pytest

from tests.inline import drain, tell, texts, user

STORY = [("01", "MySQL"), ("03", "MySQL"), ("06", "Postgres"), ("09", "MySQL")]


def timeline(store):
    memories = store.list(all=True)
    names = {memory.id: memory.value for memory in memories}
    return [
        (
            m.value,
            m.status,
            m.valid_from.month,
            m.valid_to and m.valid_to.month,
            len(m.sources),
            [names[i] for i in m.supersedes],
        )
        for m in memories
    ]


@pytest.mark.parametrize("one_batch", [True, False])
def test_every_order_of_arrival_gives_one_timeline(client, one_batch):
    for number, order in enumerate(itertools.permutations(STORY)):
        store = client.store(f"order-{number}")
        for month, database in order:
            store.turn_end([user(f"Our database is {database}.")], session=month, at=f"2026-{month}-01")
            if not one_batch:
                drain()
        drain()
        assert timeline(store) == [
            ("MySQL", "superseded", 1, 6, 2, []),
            ("Postgres", "superseded", 6, 9, 1, ["MySQL"]),
            ("MySQL", "active", 9, None, 1, ["Postgres"]),
        ], order
        assert store.verify().damage == []


def test_statements_of_one_moment_hold_in_the_order_they_were_said(client):
    store = client.store()
    said = [user(f"Our database is {name}.") for name in ("MySQL", "Postgres", "MySQL", "SQLite")]
    store.turn_end(said, at="2026-01-01")
    drain()
    assert texts(store) == ["Our database is SQLite."]
    assert len(store.list(all=True)) == 4


def test_a_correction_within_one_message_wins(client):
    tell(client.store(), "Our database is MySQL. Our database is Postgres.")
    assert texts(client.store()) == ["Our database is Postgres."]


def test_what_one_user_says_of_themselves_leaves_other_users_alone(client):
    store = client.store()
    for who, city in (("u-1", "Paris"), ("u-2", "Berlin")):
        store.turn_end([user(f"I live in {city}.", name="Alex")], user=who)
    drain()
    assert texts(store, all_users=True) == ["Alex lives in Paris.", "Alex lives in Berlin."]


def test_a_forgotten_memory_stays_forgotten_until_it_is_said_anew(client):
    store = client.store()
    tell(store, "Our region is eu-west.", "2026-01-01")
    assert store.forget(store.list()[0].id).status == "archived"
    tell(store, "Our region is eu-west.", "2026-01-01")
    assert store.list() == []
    assert store.recall("region").items == []
    tell(store, "Our region is eu-west.", "2026-02-01")
    assert texts(store) == ["Our region is eu-west."]


def test_remember_keeps_its_words_and_replaces_what_it_contradicts(client):
    store = client.store()
    tell(store, "I live in Paris.", "2020-01-01")
    memory = store.remember("I live in Berlin")
    assert store.list() == [memory]
    assert (memory.text, memory.sources[0].quote, len(memory.supersedes)) == ("I live in Berlin",) * 2 + (1,)
