"""Turns that a hook has read are published together, and one that is refused costs the others nothing."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.client.envelope import seal
from afterturn.pipeline.hosts.bridge import Bridge


def publish_turns(
    bridge: Bridge, turns: Iterable[dict[str, Any]], kind: str, cwd: str, **session: str
) -> InvalidInput | None:
    """Returns any refusal, to be raised once the place is kept: reading that turn again would not help."""
    events = list(turns)
    if kind == "idle":
        events.append({"kind": kind, "at": datetime.now(UTC).isoformat(), **session})
    elif events:
        events[-1]["kind"] = kind
    store, envelopes, refusal = bridge.store(cwd), [], None
    for event in events:
        try:
            envelopes.append(seal(event, store))
        except InvalidInput as error:
            refusal = error
    bridge.deliver(envelopes)
    return refusal
