"""An id that comes again: the same message is stored once, and another message is never lost."""

import pytest

from tests.inline import assistant, drain, user

FAKE = "__fake_id__"
LONG = "My flight to Lisbon leaves on Friday, and my phone is 555 0100 if it is late."
VERSIONS = [
    LONG,
    f"{LONG} Please book a taxi too.",
    LONG[:40],
    f"{LONG[:35]}…",
    f"{LONG[:14]} [truncated] {LONG[-30:]}",
    LONG.replace("555 0100", "<PHONE_NUMBER>"),
    LONG.replace("My flight to Lisbon", "[REDACTED]"),
    LONG.replace("555 0100", "*** ****").replace(" ", "  "),
]


@pytest.fixture
def store(client):
    return client.store()


@pytest.fixture
def held(client):
    def contents(**whose):
        drain()
        sources = client.stores.existing("default").catalog.sources("1 ORDER BY number")
        assert not client.store().verify().damage
        return [s.content for s in sources if all(getattr(s, name) == value for name, value in whose.items())]

    return contents


@pytest.mark.parametrize("growing", [False, True])
@pytest.mark.parametrize("batched", [False, True])
def test_items_that_all_bear_one_id_are_all_stored_once(store, held, growing, batched):
    placed = "Your order has been placed, and a receipt is on its way."
    turns = [("Order tea.", placed), ("yes", "Done."), ("Order milk.", placed), ("yes", "Done again.")]
    sent = []
    for day, (asked, answered) in enumerate(turns, 1):
        turn = [user(asked, id=FAKE), assistant(answered, id=FAKE)]
        sent += turn
        store.turn_end(sent if growing else turn, session="s", at=f"2026-01-0{day}")
        if not batched:
            drain()
    store.compaction(sent, session="s")
    assert held() == [text for turn in turns for text in turn]


def test_the_same_reply_with_the_same_id_is_new_in_a_new_turn(store, held):
    for asked in ("Order tea.", "Order milk."):
        store.turn_end([user(asked), assistant("Done.", id=FAKE)], session="s")
    assert held() == ["Order tea.", "Done.", "Order milk.", "Done."]


def test_two_users_each_keep_session_1_message_1(store, held):
    for who, text in (("ann", "I live in Lyon."), ("bo", "I live in Bergen."), ("cy", "I live in Lyon.")):
        store.turn_end([user(text, id="1")], session="1", user=who)
    assert held() == ["I live in Lyon.", "I live in Bergen.", "I live in Lyon."]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_version_of_a_held_message_is_that_message(store, held, version):
    store.turn_end([user(LONG, id="1")], session="a")
    store.turn_end([user(version, id="1")], session="a", at="2026-01-02")
    store.turn_end([user(version, id="1")], session="b")
    store.turn_end([user(LONG, id="1")], session="b", at="2026-01-02")
    assert (held(session="a"), held(session="b")) == ([LONG], [version])


@pytest.mark.parametrize(
    "first, second",
    [
        ("I live in Paris.", "I live in Rome."),
        ("No", "November works."),
        ("Please transfer the sum of 100", "Please transfer the sum of 1000"),
        ("", "Hello."),
        (LONG, "…"),
    ],
)
def test_other_content_is_a_new_message_and_is_stored_once(store, held, first, second):
    store.turn_end([user(first, id="1")], session="s")
    store.turn_end([user(second, id="1")], session="s")
    store.compaction([user(first, id="1"), user(second, id="1")], session="s")
    assert held()[-1:] == [second] and held().count(second) == 1


@pytest.mark.parametrize("version", VERSIONS)
def test_a_version_of_an_erased_message_stays_erased_and_other_content_does_not(store, held, version):
    store.turn_end([user(LONG, id="1")], session="s", user="ann")
    drain()
    store.erase(user="ann")
    store.turn_end([user(version, id="1")], session="s", user="ann", at="2026-01-02")
    store.turn_end([user(version, id="1")], session="s", at="2026-01-03")
    store.turn_end([user("I have a new question about trains.", id="1")], session="s", user="ann")
    store.turn_end([user(LONG, id="1")], session="s", user="bo")
    assert (held(user="ann"), held(user=None)) == (["I have a new question about trains."], [])
    assert held(user="bo") == [LONG]


@pytest.mark.parametrize("second", [{"at": "2026-01-02"}, {"at": "2026-01-01", "id": "e2"}])
@pytest.mark.parametrize("reply", [[], [assistant("Done.")]])
def test_a_second_yes_is_new_if_its_event_has_another_time_or_id(store, held, second, reply):
    store.turn_end([user("yes")], session="s", at="2026-01-01")
    for _ in range(2):
        store.turn_end([user("yes"), *reply], session="s", **second)
    assert held(role="user") == ["yes", "yes"]


def test_a_longer_yes_is_new_too(store, held):
    for event in ("e1", "e2"):
        store.turn_end([user("Yes, please go ahead with it."), assistant("Done.")], session="s", id=event)
    assert len(held()) == 4
