"""The Vercel AI SDK's messages: `UIMessage`, and a `ModelMessage` or a provider's prompt with tools in it."""

from afterturn.pipeline.events.fields import Json
from afterturn.pipeline.events.formats.builder import (
    MessageBuilder,
    attachment,
    fields_of,
    first_of,
    parts_of,
)

_OUTPUT_TYPES = ("text", "json", "error-text", "error-json", "content", "execution-denied")


def matches(message: Json) -> bool:
    if "role" not in message:
        return False
    if isinstance(parts := message.get("parts"), list) and parts:
        return all("type" in fields_of(part) for part in parts)
    content = message.get("content")
    return isinstance(content, list) and any(map(_is_tool_part, content))


def translate(message: Json) -> list[Json]:
    builder = MessageBuilder(message["role"], id=message.get("id"), name=message.get("name"))
    for part in parts_of(message.get("parts") or message.get("content")):
        kind, call_id = str(part.get("type")), part.get("toolCallId")
        if kind == "tool-invocation" and "toolInvocation" in part:  # Version 4 nests the call.
            _add_call_with_result(builder, fields_of(part["toolInvocation"]))
        elif call_id and "state" in part:
            _add_call_with_result(builder, {"toolName": kind.removeprefix("tool-"), **part})
        elif kind == "tool-call":
            builder.add_call(call_id, part.get("toolName"), first_of(part, "input", "args"))
        elif kind in ("tool-result", "tool-error"):
            output, failed = _output(first_of(part, "output", "result", "error"))
            failed = failed or kind == "tool-error" or part.get("isError") is True
            builder.add_result(call_id, part.get("toolName"), output, failed=failed)
        elif kind == "text":
            builder.add_text(part.get("text"))
        elif kind in ("file", "image"):
            builder.add_block(attachment(first_of(part, "mediaType", "mimeType") or kind))
    return builder.build()


def _is_tool_part(part: object) -> bool:
    fields = fields_of(part)
    return str(fields.get("type")).startswith("tool-") and ("toolCallId" in fields or "approvalId" in fields)


def _add_call_with_result(builder: MessageBuilder, part: Json) -> None:
    """A `UIMessage` keeps a call and its result in one part."""
    call_id, tool, state = part.get("toolCallId"), part.get("toolName"), part.get("state")
    builder.add_call(call_id, tool, first_of(part, "input", "args", "rawInput"))
    if state in ("output-available", "result"):
        builder.add_result(call_id, tool, first_of(part, "output", "result"))
    elif state in ("output-error", "output-denied"):
        builder.add_result(call_id, tool, part.get("errorText") or "denied", failed=True)


def _output(output: object) -> tuple[object, bool]:
    """A tool's output without its typed wrapper, and whether it is an error."""
    fields = output if isinstance(output, dict) else {}
    if (kind := fields.get("type")) not in _OUTPUT_TYPES:
        return output, False
    if kind == "execution-denied":
        return fields.get("reason") or "denied", True
    if kind == "content":
        parts = parts_of(fields.get("value"))
        return [
            p if p.get("type") == "text" else attachment(first_of(p, "mediaType", "type")) for p in parts
        ], False
    return fields.get("value", output), kind in ("error-text", "error-json")
