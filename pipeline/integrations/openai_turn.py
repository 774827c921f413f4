"""A turn of the OpenAI Agents SDK, as Responses API items."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any
from uuid import uuid4

from afterturn.pipeline.integrations.turns import prompt_span

Item = Mapping[str, Any]


@dataclass
class Turn:
    """A turn's items so far. The SDK gives no hook the finished list, so they are collected as they pass."""

    id: str = field(default_factory=lambda: uuid4().hex)
    items: list[Item] = field(default_factory=list)
    tool_results: dict[str, Item] = field(default_factory=dict)
    """By call id, those that no model has been sent yet. A run may end on them."""
    guardrails_left: int = 0
    """How many have yet to pass. One that trips never does, so what it blocked is not published."""
    publish: Callable[[], Awaitable[None]] | None = None
    """Set when the run has its final output."""

    async def publish_if_ready(self) -> None:
        if self.publish and not self.guardrails_left:
            publish, self.publish = self.publish, None
            await publish()

    def add_input(self, sent: Sequence[Item]) -> None:
        """Take what is new in a model's input, which is the whole history or, if OpenAI keeps that, only its end."""
        if self.items:
            latest = [*takewhile(lambda item: is_users(item) or _is_tool_result(item), reversed(sent))][::-1]
            new = [item for item in latest if item not in self.items]
        else:
            new = list(sent[prompt_span(sent, is_users).start :])
        for item in new:
            self.tool_results.pop(item.get("call_id", ""), None)
        self.items += [*self.tool_results.values(), *new]
        self.tool_results.clear()


def is_users(item: Item) -> bool:
    return item.get("role") == "user"


def _is_tool_result(item: Item) -> bool:
    return str(item.get("type")).endswith("_output")


def item_text(item: Item) -> str:
    content = item.get("content") or ""
    return (
        content if isinstance(content, str) else "\n".join(part["text"] for part in content if "text" in part)
    )
