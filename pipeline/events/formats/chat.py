"""OpenAI chat and Anthropic messages that hold the SDKs' objects, a refusal or a spoken reply."""

from afterturn.pipeline.events.fields import Json, object_fields
from afterturn.pipeline.events.formats.builder import listed

_PLACEHOLDER_ID = "__fake_id__"
"""The OpenAI Agents SDK gives this id to every item that came from another API than Responses."""


def translate(sent: Json) -> list[Json]:
    message = dict(sent)
    if message.get("id") == _PLACEHOLDER_ID:
        del message["id"]
    # A tool's output may be a list of its own records, which are not blocks.
    is_output = str(message.get("role")).strip().lower() in ("tool", "function")
    if isinstance(content := message.get("content"), list | tuple) and not is_output:
        message["content"] = [_plain(block) for block in listed(content)]
    if isinstance(calls := message.get("tool_calls"), list | tuple):
        message["tool_calls"] = [_plain(call, "function", "custom") for call in listed(calls)]
    if message.get("function_call"):
        message["function_call"] = _plain(message["function_call"])
    is_empty = content is None or (isinstance(content, str | list | tuple) and not content)
    if is_empty and message.get("refusal"):
        message["content"] = message["refusal"]
    elif is_empty and (audio := object_fields(message.get("audio"))):
        message["content"] = [{"type": "audio", "transcript": audio.get("transcript")}]
    return [message]


def _plain(value: object, *nested: str) -> object:
    """An SDK's object as a dict, and likewise the objects in its `nested` fields."""
    if (fields := object_fields(value)) is None:
        return value
    return fields | {name: _plain(fields[name]) for name in nested if name in fields}
