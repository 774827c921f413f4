"""An event reaches the store as its own user's, however it spells that, and is shared only on purpose."""

import io
import json
import random

import pytest

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.events import Event
from afterturn.pipeline.events.envelope import seal, seal_again
from afterturn.pipeline.events.files import Rejection, read_events

HELLO = {"role": "user", "content": "Hello"}


def sealed(**fields):
    return Event.model_validate_json(seal({"kind": "turn_end", "messages": [HELLO], **fields}, "s").line)


def read(records, ignored=None, **defaults):
    stream = io.BufferedReader(io.BytesIO("\n".join(map(json.dumps, records)).encode()))
    found = read_events(stream, {"store": "s", **defaults}, (set() if ignored is None else ignored).add)
    return [item if isinstance(item, Rejection) else Event.model_validate_json(item.line) for item in found]


def said(events):
    return [(event.user, [message.content for message in event.messages]) for event in events]


def line(role, content, **fields):
    return {"role": role, "content": content, **fields}


def test_other_spellings_give_the_same_event():
    ours = sealed(user="7", session="1", agent="a", at="2026-03-10T08:00:00Z")
    theirs = sealed(userId=7.0, thread_id=1, agent_id="a", timestamp=1773129600000)
    assert theirs.but(accepted_at=ours.accepted_at) == ours


def test_an_event_keeps_the_key_that_earlier_releases_gave_it():
    assert (
        sealed(user="ada", session="1", at="2026-03-10T08:00:00Z", shared=False).key
        == "55e373abf4a2ebb32ad9fe67dedceaa7"
    )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"customer": "ada"}, "unknown field: 'customer'"),
        ({"outcome": {"reward": 1}}, "outcome has an unknown field: 'reward'"),
        *[({"user": blank}, "user is blank") for blank in ("", " ", "\xa0", "\0")],
        *[({"user_id": wrong}, "user must be a string") for wrong in (False, [], {}, 1.5, 1e30)],
        *[({"shared": wrong}, "true or false") for wrong in ("true", "false", 1, 0, "", [])],
    ],
)
def test_what_could_lose_an_events_owner_is_refused(fields, cause):
    with pytest.raises(InvalidInput, match=cause):
        sealed(**fields)


def test_a_shared_event_keeps_its_user_and_its_key_through_a_courier():
    first = seal({"kind": "turn_end", "messages": [HELLO], "user": "ada", "shared": True}, "s")
    again = Event.model_validate_json(seal_again(json.loads(first.line), "s").line)
    assert (again.shared, again.user, again.key) == (True, "ada", first.key)
    assert again.key != sealed(user="ada").key


def test_a_message_has_other_spellings_of_its_time_and_may_have_any_other_field():
    event = sealed(messages=[HELLO | {"created_at": 1773129600, "mood": "fine"}])
    assert event.messages[0].at.isoformat() == "2026-03-10T08:00:00+00:00"


def test_a_file_is_read_in_its_own_spellings_and_what_is_ignored_is_named():
    ignored = set()
    record = {"user_id": "ada", "rating": 5, "outcome": {"reward": 1}, "messages": [HELLO | {"mood": 1}]}
    events = read([record, HELLO | {"tokens": 3, "timestamp": 1773129600}], ignored, user="bob")
    assert [event.user for event in events] == ["ada", "bob"]
    assert ignored == {"rating", "outcome.reward", "mood", "tokens"}


def test_the_default_for_shared_yields_to_a_record():
    lines = [HELLO, line("user", "Mine", shared=False)]
    events = read([{"messages": [HELLO]}, {"messages": [HELLO], "shared": False}, *lines], shared=True)
    assert [event.shared for event in events] == [True, False, True, False]


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: [x], lambda x: [{"messages": x, "user": "eve"}]])
def test_replies_and_openings_go_with_the_user_whom_they_address(wrap):
    lines = [
        line("system", "opening"),
        line("user", "a1", user_id="ada"),
        line("assistant", "a2", agent_id="bot"),
        line("user", "b1", user_id="bob"),
        line("assistant", "b2"),
    ]
    assert said(read(wrap(lines), user="eve")) == [("ada", ["opening", "a1", "a2"]), ("bob", ["b1", "b2"])]


def test_a_reply_that_may_be_to_several_users_is_none_of_theirs():
    lines = [line("user", "a", user="ada"), line("user", "b", user="bob"), line("assistant", "c")]
    assert said(read(lines, session="group", user="eve")) == [("ada", ["a"]), ("bob", ["b"]), (None, ["c"])]
    rejection, *events = read(lines)
    assert (rejection.line, said(events)) == (3, [("ada", ["a"]), ("bob", ["b"])])


def test_a_line_with_a_blank_user_is_rejected_and_not_given_to_the_default():
    (rejection,) = read([HELLO | {"user_id": ""}], user="eve")
    assert "user is blank" in rejection.cause


@pytest.mark.parametrize("seed", range(5))
def test_interleaved_lines_keep_their_user_session_and_order(seed):
    choose = random.Random(seed).choice
    lines, expected = [], {}
    for number in range(200):
        user, session = choose("abc"), choose("12")
        lines.append(line(choose(["user", "assistant"]), str(number), user_id=user, session_id=session))
        expected.setdefault((user, session), []).append(str(number))
    assert {(e.user, e.session): [m.content for m in e.messages] for e in read(lines)} == expected


def test_a_line_from_an_outbox_is_read_back_as_the_same_event():
    ignored = set()
    envelope = seal({"kind": "turn_end", "messages": [HELLO, line("assistant", None)]}, "s")
    assert read([json.loads(envelope.line)], ignored) == [Event.model_validate_json(envelope.line)]
    assert not ignored
