"""Recall within a range of time, given as `since` and `until` or named in the question."""

from datetime import date

import pytest

from afterturn.contracts.errors import InvalidInput
from tests.inline import drain, tell, user

AUGUST = {"since": "2024-08-03", "until": "2024-08-27"}
efforts = pytest.mark.parametrize("effort", ["low", "high"])


def found(store, query, **options):
    return [item.text for item in store.recall(query, **options).items]


def has(texts, *words):
    return [word for word in words if any(word in text for text in texts)]


@pytest.fixture
def store(client):
    return client.store()


@pytest.fixture
def trips(store):
    tell(store, "The trip to Oslo was rainy.", "2024-08-02T23:59:59Z")
    tell(store, "The trip to Porto was sunny.", "2024-08-03T00:00:00Z")
    tell(store, "The trip to Quito was windy.", "2024-08-27T23:59:59Z")
    tell(store, "The trip to Riga was cold.", "2024-08-28T00:00:00Z")
    tell(store, "I took a trip to Seoul on 10 August 2024.", "2024-11-01")
    tell(store, "I took a trip to Tunis on 5 May 2024.", "2024-08-15")
    return store


CITIES = ("Oslo", "Porto", "Quito", "Riga", "Seoul", "Tunis")


@efforts
@pytest.mark.parametrize("query", ["trip", "What happened?"])
def test_a_range_includes_its_ends_and_goes_by_when_a_thing_happened(trips, query, effort):
    result = trips.recall(query, effort=effort, **AUGUST)
    assert has([item.text for item in result.items], *CITIES) == ["Porto", "Quito", "Seoul"]
    assert has([result.context], *CITIES) == ["Porto", "Quito", "Seoul"]


def test_either_end_may_be_left_out(trips):
    assert has(found(trips, "trip", since=date(2024, 8, 27)), *CITIES) == ["Quito", "Riga"]
    assert has(found(trips, "trip", until=date(2024, 8, 2)), *CITIES) == ["Oslo", "Tunis"]
    assert has(found(trips, "trip", since="2024-08-03", until="2024-08-03"), *CITIES) == ["Porto"]
    assert has(found(trips, "trip", until="2024-08-02T12:00:00Z"), *CITIES) == ["Tunis"]


def test_a_date_alone_is_the_whole_day_for_as_of(store):
    tell(store, "Our CI is Jenkins.", "2024-01-05T18:00:00Z")
    assert found(store, "CI", as_of="2024-01-05") == ["Our CI is Jenkins."]
    assert found(store, "CI", as_of="2024-01-05T00:00:00Z") == []


@pytest.mark.parametrize("bad", [{"since": "2024-08-04", "until": "2024-08-03"}, {"since": "soon"}])
def test_a_range_that_makes_no_sense_is_refused(store, bad):
    with pytest.raises(InvalidInput, match="since"):
        store.recall("trip", **bad)


def test_an_event_that_gives_only_its_month_is_placed_in_that_month(store):
    tell(store, "I visited Kyoto in March 2024.", "2024-08-10")
    assert has(found(store, "Kyoto", since="2024-03-01", until="2024-03-31"), "Kyoto")
    assert found(store, "Kyoto", **AUGUST) == []


def test_a_range_bounds_later_statements_and_shows_what_was_replaced_as_history(store):
    tell(store, "I live in Austin.", "2024-08-10")
    tell(store, "I moved to Denver.", "2024-10-01")
    result = store.recall("Where do I live?", **AUGUST)
    assert [(item.history, "Austin" in item.text) for item in result.items] == [(True, True)]
    assert "Denver" not in result.context


def test_what_was_said_again_in_the_range_is_in_it(store):
    for day in ("2024-01-10", "2024-08-10", "2024-12-10"):
        tell(store, "Our CI is Jenkins.", day)
    [item] = store.recall("CI", **AUGUST).items
    assert (item.type, item.at.date()) == ("memory", date(2024, 8, 10))


def test_a_range_shows_nothing_of_another_user_or_forgotten(store):
    tell(store, "I visited Kyoto on 10 August 2024.", "2024-09-10", user="ada")
    assert found(store, "What happened?", user="bob", **AUGUST) == []
    assert has(found(store, "What happened?", user="ada", **AUGUST), "Kyoto")
    store.forget(store.list(user="ada")[0].id)
    assert found(store, "What happened?", user="ada", **AUGUST) == []


@efforts
@pytest.mark.parametrize(
    "question",
    ["What happened between 3 and 27 August 2024?", "3–27 Aug 2024", "2024年8月3日到27日之间发生了什么？"],
)
def test_a_question_finds_what_lies_in_its_range_with_no_word_in_common(trips, question, effort):
    assert has(found(trips, question, effort=effort), *CITIES) == ["Porto", "Quito", "Seoul"]


def test_what_lies_outside_does_not_crowd_the_range_out(store):
    tell(store, "Lisbon was lovely, all those trams.", "2024-08-10")
    store.turn_end(
        [user(f"Trip number {n} was a long trip.") for n in range(320)], at="2024-10-01", session="s"
    )
    drain()
    assert found(store, "trip", **AUGUST) == []
    assert "Lisbon" in found(store, "Which trips did I take from 3 to 27 August 2024?")[0]


def test_an_answer_from_outside_the_named_range_keeps_a_place(store):
    tell(store, "My manager is Ana.", "2024-01-10")
    store.turn_end([user(f"Parcel {n} has arrived today.") for n in range(30)], at="2024-04-01", session="s")
    drain()
    assert has(found(store, "Who was my manager from March to May 2024?"), "Ana")
