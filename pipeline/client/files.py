"""The events in a file that a user brings: events as such, or lists of chat messages."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.limits import EVENT_BYTES
from afterturn.pipeline.client.envelope import Envelope, seal
from afterturn.pipeline.client.fields import Json, check_depth, table
from afterturn.pipeline.client.messages import read_message
from afterturn.pipeline.client.records import read_records

_PART_MESSAGES = 5_000
_PART_BYTES = EVENT_BYTES // 4


@dataclass(frozen=True)
class Rejection:
    line: int
    cause: str


def read_events(stream: io.BufferedReader, defaults: Json) -> Iterator[Envelope | Rejection]:
    """`defaults` holds the store, and any session, user or agent, for what names none."""
    loose = Conversation(defaults)
    for line, record in read_records(stream):
        # A list on a line of its own is a whole conversation. Messages outside any list are one together.
        is_list = isinstance(record, list) and any(isinstance(item, dict) for item in record)
        conversation = Conversation(defaults) if is_list else loose
        for value in record if is_list and isinstance(record, list) else [record]:
            try:
                yield from _read(value, conversation, defaults)
            except InvalidInput as error:
                yield Rejection(line, str(error))
        if is_list:
            yield from conversation.rest()
    yield from loose.rest()


def _read(value: object, conversation: "Conversation", defaults: Json) -> Iterator[Envelope]:
    if isinstance(value, InvalidInput):
        raise value
    fields = table(value, "each record")
    if "role" in fields and "kind" not in fields:
        yield from conversation.add(fields)
        return
    if "messages" in fields:
        fields.setdefault("kind", "turn_end")
    named = {name: item for name, item in fields.items() if item is not None}
    yield seal({**defaults, **named}, "")


class Conversation:
    """A list of messages of any length, as few events of one session."""

    def __init__(self, defaults: Json) -> None:
        self._fields: Json = {**defaults, "kind": "turn_end"}
        self._messages: list[object] = []
        self._bytes = 0
        self._parts = 0

    def add(self, message: object) -> Iterator[Envelope]:
        # Read here too, so that one bad message is refused alone.
        check_depth({"messages": [message]})
        size = len(json.dumps(read_message(message, "a message"), ensure_ascii=False).encode())
        if size > _PART_BYTES:
            seal({**self._fields, "messages": [message]}, "")
        if len(self._messages) >= _PART_MESSAGES or self._bytes + size > _PART_BYTES:
            yield from self.rest()
        self._messages.append(message)
        self._bytes += size + 2

    def rest(self) -> Iterator[Envelope]:
        if not self._messages:
            return
        envelope = seal({**self._fields, "messages": self._messages}, "")
        self._parts += 1
        self._fields |= {"session": envelope.session, "id": f"part-{self._parts + 1}"}
        self._messages, self._bytes = [], 0
        yield envelope
