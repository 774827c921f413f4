"""What the readers of chat exports share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.fields import parse_time

Json = dict[str, Any]

MALFORMED = (KeyError, TypeError, AttributeError)
"""What reading a record of an unforeseen shape raises."""


@dataclass(frozen=True)
class ExportedChat:
    fields: Json
    """The event fields that the export gives, such as `session` and `agent`."""
    messages: list[Json | InvalidInput]
    """A message that cannot be read is replaced by its error, and the others are kept."""


def shape_fault(error: Exception) -> str:
    """The cause behind one of `MALFORMED`. The exception's own text could quote the conversation."""
    return f"the field {error} is missing" if isinstance(error, KeyError) else "a field has the wrong type"


def local_time(value: object, what: str) -> str | None:
    """Products stamp messages in UTC, but "today" in them means the day where the user is: on this machine."""
    at = parse_time(value, what)
    return (at if at.utcoffset() else at.astimezone()).isoformat() if at else None


def branch_to(leaf: str | None, parents: Mapping[str, str | None]) -> list[str]:
    """The ids on the path from a tree's root to `leaf`."""
    path: dict[str, None] = {}
    while leaf is not None and leaf in parents:
        if leaf in path:
            raise InvalidInput("its messages' parents form a loop")
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))


def tool_call(call_id: object, name: object, arguments: object) -> Json:
    return {"id": call_id, "function": {"name": name, "arguments": arguments}}
