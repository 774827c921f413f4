"""A tool's output past the limit of an event is clipped, and its turn is kept."""

import io
import json
import random
import tracemalloc

import pytest

from afterturn.contracts.limits import EVENT_BYTES
from afterturn.pipeline.events.messages import read_message
from afterturn.pipeline.hosts import clipping
from tests.hosts.conversations import PROMPT, REPLY, WRITERS, codex
from tests.hosts.test_hermes import contents, identities

AT = "2026-03-10T09:00:00.000Z"


def huge(start="", middle="", end=""):
    half = 'A line of "output", é.\n' * (EVENT_BYTES // 40)
    return f"{start}{half}{middle}{half}{end}"


@pytest.mark.parametrize("write", WRITERS)
def test_the_turn_is_kept_with_the_output_as_any_long_one_is_stored(write, tmp_path, monkeypatch):
    output = huge(start="password=hunter2hunter2\nFirst.\n", end="Last.")
    conversation = write(tmp_path, monkeypatch, AT, output)
    live, stored = conversation.live(), conversation.backfill()
    prompt, clipped, reply = filter(None, contents(live))
    assert (prompt, reply) == (PROMPT, REPLY)
    assert "First." in clipped and clipped.endswith("Last.") and "hunter2" not in clipped
    assert contents(stored) == contents(live) and identities(stored) == identities(live)


def test_a_clipped_text_counts_all_that_was_left_out():
    (whole,) = read_message({"role": "tool", "content": huge()}, "")
    assert clipping.read_text(io.BytesIO(huge().encode()).read) == whole["content"]


def test_output_of_very_many_small_values_is_clipped_too(tmp_path, monkeypatch):
    rows = [{"row": number, "text": "x" * 1000} for number in range(EVENT_BYTES // 1000)]
    for name, output in (("list", rows), ("object", {str(row["row"]): row for row in rows})):
        (folder := tmp_path / name).mkdir()
        _, result, reply = (
            m for event in codex(folder, monkeypatch, AT, output).live() for m in event["messages"]
        )
        assert '"row": 0' in result["content"]
        assert (result["tool_call_id"], reply["content"]) == ("c1", REPLY)


def test_a_private_span_that_opens_in_what_is_left_out_stays_private():
    text = huge(middle="<PRIVATE>", end="My diagnosis.</private> Public.")
    clipped = clipping.read_text(io.BytesIO(text.encode()).read)
    assert "diagnosis" not in clipped and clipped.endswith("Public.")


def test_memory_does_not_grow_with_the_output():
    def peak(megabytes):
        chunks = iter([b'{"output": "' + b"x" * EVENT_BYTES, *[b"y" * (1 << 20)] * megabytes, b'", "id": 1}'])
        tracemalloc.start()
        try:
            assert clipping.read_json(lambda size: next(chunks, b""))["id"] == 1
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(100) < 1.5 * peak(4)


def test_a_huge_line_waits_until_it_is_whole_and_a_damaged_one_costs_only_itself(tmp_path, monkeypatch):
    conversation = codex(tmp_path, monkeypatch, AT, huge())
    whole = conversation.path.read_bytes()
    conversation.path.write_bytes(whole[: EVENT_BYTES + 5000])
    assert contents(conversation.live()) == [PROMPT]
    conversation.path.write_bytes(whole[: EVENT_BYTES + 5000] + b"\n" + whole.splitlines()[-1])
    assert contents(conversation.live()) == [PROMPT, REPLY]


def test_short_values_come_through_unchanged_wherever_the_chunks_end(monkeypatch):
    monkeypatch.setattr(clipping, "EVENT_BYTES", 10_000)
    chance = random.Random(1)
    for _ in range(200):
        texts = ["".join(chance.choices('\\\\"\n,[]{}u0 é日😀', k=chance.randrange(12))) for _ in range(6)]
        value = {texts[0]: [texts[1:], -1.5e3, None, {}], "messages": {texts[1]: True}}
        line = b" " * 10_000 + json.dumps(value, ensure_ascii=chance.random() < 0.5).encode()
        stream = io.BytesIO(line)
        read = clipping.read_json(lambda size, s=stream: s.read(chance.randint(1, 7) if s.tell() else size))
        # An escaped surrogate pair may come through as its halves, which sealing joins.
        assert json.dumps(read) == json.dumps(value)
