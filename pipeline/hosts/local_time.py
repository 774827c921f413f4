"""Hosts stamp their transcripts in UTC, but "today" in them means the day on this machine."""

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.fields import parse_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]


def in_local_zone(event: "Json") -> "Json":
    """The same instants, each with the offset that this machine's zone had at that instant.

    Messages have their ids by now, made from the host's own stamps, so no id depends on the zone.
    """
    messages = [_restamped(message) for message in event.get("messages", [])]
    return {**_restamped(event), "messages": messages}


def _restamped(fields: "Json") -> "Json":
    try:
        at = parse_time(fields.get("at"), "at")
    except InvalidInput:
        return fields  # Sealing refuses it, and says which message it is in.
    # A stamp with another offset already tells the day of whoever wrote it.
    return fields if at is None or at.utcoffset() else {**fields, "at": at.astimezone().isoformat()}
