import json
from datetime import date

import pytest

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.events import Event
from afterturn.pipeline.events.envelope import seal, seal_again
from tests.inline import user

FILLER = "an ordinary line of a build log\n"


def sealed(*messages, **fields):
    sent = {"kind": "turn_end", "messages": list(messages), **fields}
    return Event.model_validate_json(seal(sent, "default").line)


def output(content):
    return sealed({"role": "tool", "content": content}).messages[0].content


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"kind": "turn"}, "kind must be"),
        ({"store": "../up"}, "store name"),
        ({"store": "a" * 101}, "store name"),
        ({"at": "01/02/2026"}, "ISO 8601"),
        ({"at": 20260310}, "ISO 8601"),
        ({"outcome": {"score": float("nan")}}, "from 0 to 1"),
        ({"outcome": {"score": "0.5"}}, "without quotes"),
        ({"messages": "hello"}, "must be a list"),
        ({"messages": [{"content": "hello"}]}, "message 1 needs a role"),
        ({"messages": [user("a")] * 10_001}, "10,000 messages"),
        ({"session": "s" * 1_001}, "1,000 characters"),
        ({"messages": [user("a") | {"extra": nested(62)}]}, "64 levels"),
    ],
)
def test_a_refusal_names_its_cause(fields, cause):
    with pytest.raises(InvalidInput, match=cause):
        sealed(**fields)


def test_an_event_at_the_limits_is_taken():
    assert len(sealed(*[user("a") | {"extra": nested(61)}] * 10_000).messages) == 10_000


def test_spellings_of_one_event_have_one_key():
    plain = sealed(user("Hi", name="José"), store="acme", at="2026-03-10T08:00:00")
    other = sealed(
        {"Role": "Human", "content": "Hi", "name": "Jose\u0301"}, store="ACME", at="2026-03-10 09:00+01:00"
    )
    assert plain.key == other.key


def test_anthropic_blocks_and_openai_messages_take_one_shape():
    call = {"id": "c", "function": {"name": "ls", "arguments": '{"path": "."}'}}
    use = {"type": "tool_use", "id": "c", "name": "ls", "input": {"path": "."}}
    result = {"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "a.py"}]}
    openai = sealed(
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "a.py"},
    )
    assert sealed({"role": "assistant", "content": [use]}, user([result])).messages == openai.messages


@pytest.mark.parametrize("records", [[{"type": "flight", "price": 120}], [{"type": "file", "name": "a"}], []])
def test_a_tools_own_records_are_not_taken_for_content_blocks(records):
    assert json.loads(output(records)) == records


def test_python_values_in_tool_output_stand_as_text():
    assert output({"due": date(2026, 3, 10)}) == '{"due": "2026-03-10"}'


@pytest.mark.parametrize("lines", [600, 50_000])
def test_long_tool_output_keeps_its_head_and_tail(lines):
    whole = f"first\n{FILLER * lines}last"
    marker = f"\n[… {len(whole) - 16_000:,} characters left out …]\n"
    assert output(whole) == whole[:9_600] + marker + whole[-6_400:]


@pytest.mark.parametrize("cut", [9_600, 17_600, -6_400, -14_400])
@pytest.mark.parametrize("shift", [5, 15, 25])
def test_no_cut_parts_a_secret_from_its_name(cut, shift):
    log = FILLER * 5_000
    secret = "\nDB_PASSWORD=" + "Qz7" * 10 + "\n"
    at = cut - shift if cut > 0 else cut + shift
    assert "Qz7" not in output(log[:at] + secret + log[at:])


def test_a_private_span_that_opens_in_the_part_left_out_hides_the_tail():
    kept = output(FILLER * 5_000 + "<private>" + "surprise party\n" * 5_000 + "</private> done")
    assert "surprise" not in kept and kept.endswith("[REDACTED] done")


def test_a_private_key_longer_than_the_margin_is_hidden():
    edge = "-----{} PRIVATE KEY-----\n"
    kept = output(FILLER * 5_000 + edge.format("BEGIN") + "Qz7 Qz7\n" * 5_000 + edge.format("END") + "done")
    assert "Qz7" not in kept and kept.endswith("done")


def test_clipped_output_is_not_clipped_again():
    first = seal({"kind": "turn_end", "messages": [{"role": "tool", "content": "word " * 9000}]}, "default")
    assert seal_again(json.loads(first.line), "default").key == first.key
