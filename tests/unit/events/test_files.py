import io
import json

from afterturn.pipeline.events.files import Rejection, read_events
from tests.inline import assistant, user


def read(*records):
    data = "\n".join(map(json.dumps, records)).encode()
    return list(read_events(io.BufferedReader(io.BytesIO(data)), {"store": "default"}))


def test_a_list_a_wrapped_list_and_loose_messages_are_the_same_conversation():
    chat = [user("I live in Oslo."), assistant("Noted.")]
    [listed], [wrapped], [loose] = read(chat), read({"messages": chat}), read(*chat)
    assert listed.key == wrapped.key == loose.key and listed.messages == 2


def test_each_list_is_its_own_session():
    first, second = read([user("One.")], [user("Two.")])
    assert first.session != second.session


def test_a_bad_message_is_rejected_alone():
    rejection, event = read(user("One."), {"role": "user"}, user("Two."))
    assert rejection == Rejection(2, "a message has no content") and event.messages == 2


def test_a_conversation_past_the_event_limit_is_split_within_one_session():
    parts = read(*(user(f"Line {number}") for number in range(10_001)))
    assert sum(part.messages for part in parts) == 10_001
    assert len({part.session for part in parts}) == 1
