"""Codex's hook calls. Standard library only."""

from __future__ import annotations

from afterturn.pipeline.hosts.codex import records
from afterturn.pipeline.hosts.codex.prompts import typed
from afterturn.pipeline.hosts.command_hooks.capture import answer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from afterturn.pipeline.hosts.bridge import Bridge


def handle(payload: dict[str, Any], bridge: Bridge) -> str:
    if isinstance(prompt := payload.get("prompt"), str):
        payload = {**payload, "prompt": typed(prompt)}
    return answer(records, payload, bridge)
