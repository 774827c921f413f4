"""An event keeps its sender's day, and nothing in it is said later than it was accepted."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from afterturn.contracts.events import Event, Message
from afterturn.pipeline.events.envelope import seal, seal_again

SENT = {"kind": "turn_end", "messages": [{"role": "user", "content": "We shipped today."}]}
ACCEPTED = "2025-03-03T18:00:00-08:00"


def test_the_senders_offset_and_the_key_outlast_a_server_in_another_zone(set_zone):
    set_zone("PST8")
    first = seal(SENT, "s")
    set_zone("JST-9")
    event = Event.model_validate_json(seal_again(json.loads(first.line), "s").line)
    assert event.said_at(event.messages[0]).isoformat() == json.loads(first.line)["accepted_at"]
    assert event.said_at().utcoffset() == timedelta(hours=-8)
    assert event.key == first.key == seal(SENT, "s").key


@pytest.mark.parametrize(
    ("event_at", "message_at", "said", "believed"),
    [
        (None, None, ACCEPTED, False),
        ("2020-01-01T00:00:00", None, "2020-01-01T00:00:00+00:00", True),
        ("2025-03-03T18:04:00-08:00", None, "2025-03-03T18:04:00-08:00", True),
        ("2025-03-03T18:06:00-08:00", None, ACCEPTED, False),
        ("2099-01-01T00:00:00+09:00", None, "2025-03-04T11:00:00+09:00", False),
        (None, "2099-01-01T00:00:00+01:00", "2025-03-04T03:00:00+01:00", False),
        ("2099-01-01T00:00:00Z", "2020-01-01T00:00:00+01:00", "2020-01-01T00:00:00+01:00", True),
    ],
)
def test_a_time_to_come_gives_way_to_the_time_of_acceptance(event_at, message_at, said, believed):
    event = Event(key="k", kind="turn_end", store="s", session="1", at=event_at, accepted_at=ACCEPTED)
    message = Message(role="user", at=message_at)
    assert event.said_at(message).isoformat() == said
    assert event.given_time(message) == (event.said_at(message) if believed else None)


def test_a_server_goes_by_its_own_clock():
    first = seal(SENT | {"at": "2099-01-01T00:00:00-08:00"}, "s")
    forwarded = json.loads(first.line) | {"accepted_at": "2099-01-01T00:00:01-08:00"}
    event = Event.model_validate_json(seal_again(forwarded, "s").line)
    assert event.key == first.key
    assert event.said_at() == event.accepted_at <= datetime.now(UTC)
    assert event.accepted_at.utcoffset() == timedelta(hours=-8)
    # One that an earlier release left in its outbox, with the sender's clock in both times.
    assert Event.model_validate(forwarded).said_at() <= datetime.now(UTC)
