"""A long event or a resent transcript must not make each message cost more."""

from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterturn.contracts.events import Message, Source
from afterturn.contracts.memories import Evidence
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.privacy import redaction
from afterturn.pipeline.store import supersession
from afterturn.pipeline.store.traces import fingerprint
from tests.inline import assistant, drain, texts, user


def calls_to(owner, name):
    return patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))


@pytest.mark.parametrize(("cities", "versions"), [(["Oslo"], 1), (["Oslo", "Lima", "Accra"], 60)])
def test_a_restated_fact_is_not_compared_with_each_earlier_statement(client, cities, versions):
    store = client.store()
    store.turn_end([user(f"I live in {cities[number % len(cities)]}.") for number in range(60)])
    with (
        calls_to(Source, "__eq__") as messages,
        calls_to(Evidence, "__eq__") as quotes,
        calls_to(supersession, "comparable") as memories,
        calls_to(supersession, "same_occasion") as wordings,
    ):
        drain()
    assert sum(calls.call_count for calls in (messages, quotes, memories, wordings)) < 5 * 60
    assert texts(store) == [f"The user lives in {cities[-1]}."]
    assert len(store.list(all=True)) == versions


def test_only_the_new_turn_of_a_resent_transcript_is_searched_for_secrets(client):
    transcript = [
        role(f"Remark {number} of a long talk.") for number in range(20) for role in (user, assistant)
    ]
    client.store().turn_end(transcript, session="long")
    with calls_to(redaction, "_redact_once") as searches:
        client.store().turn_end([*transcript, user("One remark more for the long talk.")], session="long")
    assert searches.call_count == 1


def test_a_secret_is_redacted_each_time_that_it_is_sent():
    assert {redaction.redact("My password is hunter2x9") for _ in range(3)} == {"My password is [REDACTED]"}


@given(st.none() | st.text(), st.text(), st.none() | st.text(max_size=2))
def test_fingerprints_are_those_that_stored_tombstones_hold(name, content, call):
    message = Message(role="user", name=name, content=content, tool_call_id=call)
    assert fingerprint(message) == digest("user", name, content, [], call, length=16)
