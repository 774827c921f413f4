"""The limit on an event's content blocks and tool calls."""

import pytest

from afterturn.contracts.errors import LimitExceeded
from afterturn.contracts.limits import EVENT_BLOCKS
from afterturn.pipeline.events.envelope import seal

TOO_MANY = EVENT_BLOCKS + 1
TEXT = {"type": "text", "text": "a"}


@pytest.mark.parametrize(
    "messages",
    [
        [{"role": "user", "content": [{}] * TOO_MANY}],
        [{"Role": "user", "Content": [TEXT] * (EVENT_BLOCKS // 2)}] * 3,
        [{"role": "assistant", "tool_calls": [{"name": "ls"}] * TOO_MANY}],
        [{"role": "tool", "content": [TEXT] * TOO_MANY}],
        [{"role": "user", "content": [{"type": "tool_result", "content": [TEXT] * TOO_MANY}]}],
    ],
)
def test_too_many_blocks_are_refused_with_the_limit(messages):
    with pytest.raises(LimitExceeded, match="100,000 content blocks"):
        seal({"kind": "turn_end", "messages": messages}, "default")


@pytest.mark.parametrize(
    ("role", "content"), [("user", [TEXT] * EVENT_BLOCKS), ("tool", [{"n": 1}] * TOO_MANY)]
)
def test_blocks_at_the_limit_and_a_tools_own_records_are_accepted(role, content):
    assert (
        seal({"kind": "turn_end", "messages": [{"role": role, "content": content}]}, "default").messages == 1
    )
