"""Hosts stamp their transcripts in UTC, but "today" in them means the day on this machine."""

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.fields import parse_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]


def in_local_zone(event: "Json") -> "Json":
    """Convert an event's UTC times to this machine's time zone, with the offset in force at each time.

    Message ids were already derived from the host's own timestamps, so no id depends on the zone.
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
