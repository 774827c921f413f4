"""What the translators share: reading parts, and putting chat messages together from them."""

from afterturn.contracts.limits import EVENT_BLOCKS
from afterturn.pipeline.events.fields import Json, object_fields, too_many_blocks


def fields_of(value: object) -> Json:
    """The fields of a dict or an object, and none for any other value."""
    return object_fields(value) or {}


def listed(value: object) -> list[object]:
    """A list as it is, nothing for null, and any other value as a list of one."""
    items = list(value) if isinstance(value, list | tuple) else [] if value is None else [value]
    if len(items) > EVENT_BLOCKS:
        raise too_many_blocks()
    return items


def parts_of(value: object) -> list[Json]:
    """The fields of each part. A bare string is a text part."""
    return [
        {"type": "text", "text": part} if isinstance(part, str) else fields_of(part) for part in listed(value)
    ]


def first_of(fields: Json, *names: str) -> object:
    """The first of these fields that is not null. SDKs write out their unset fields as null."""
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def attachment(media_type: object) -> Json:
    """A block that leaves a note such as `[image]`, and none of the bytes."""
    kind = str(media_type).partition("/")[0].partition("-")[0]
    return {"type": kind if kind in ("image", "audio", "document") else "file", "data": ""}


class MessageBuilder:
    """Turns one message's parts into chat messages, in order. A tool's result ends the message before it."""

    def __init__(self, role: object, *, id: object = None, name: object = None) -> None:
        self._role, self._id, self._name = role, id, name
        self._messages: list[Json] = []
        self._blocks: list[object] = []
        self._calls: list[Json] = []

    def add_block(self, block: Json) -> None:
        self._blocks.append(block)

    def add_text(self, text: object) -> None:
        if text:
            self._blocks.append({"type": "text", "text": text})

    def add_call(self, call_id: object, tool: object, arguments: object) -> None:
        self._calls.append({"id": call_id, "name": tool, "arguments": arguments})

    def add_result(self, call_id: object, tool: object, output: object, *, failed: bool = False) -> None:
        self._end_message()
        self._messages.append(
            {"role": "tool", "tool_call_id": call_id, "name": tool, "content": output, "is_error": failed}
        )

    def build(self) -> list[Json]:
        """The first message keeps the id, so that a message which grows by later steps keeps its earlier ids."""
        self._end_message()
        for number, message in enumerate(self._messages, 1):
            message["id"] = self._id if number == 1 or not self._id else f"{self._id}#{number}"
        return self._messages

    def _end_message(self) -> None:
        if self._blocks or self._calls:
            self._messages.append(
                {"role": self._role, "name": self._name, "content": self._blocks, "tool_calls": self._calls}
            )
            self._blocks, self._calls = [], []
