"""OpenAI chat messages and Anthropic content blocks, redacted and brought into the shape of `Message`."""

import json

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.limits import EVENT_BLOCKS, EVENT_BYTES, TOOL_OUTPUT_CHARACTERS
from afterturn.pipeline.events.fields import (
    Json,
    check_depth,
    has_too_many_values,
    lowercase_keys,
    object_fields,
    parse_name,
    parse_time,
    sanitize_text,
    split_fields,
    storable,
    too_deep,
)
from afterturn.pipeline.events.marker import strip_recall
from afterturn.pipeline.privacy import REDACTED, redact, redact_json
from afterturn.pipeline.privacy.blocks import private_keys, private_spans
from afterturn.pipeline.privacy.redaction import lower_case

MESSAGE_FIELDS = (
    "role",
    "content",
    "name",
    "id",
    "at",
    "tool_calls",
    "function_call",
    "tool_call_id",
    "is_error",
)
"""The fields that are read from a message. Providers add many more, which are ignored."""
_TRANSLATED_FIELDS = ("type", "parts", "refusal", "audio", "function_call")
_ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "tool": "tool",
    "function": "tool",
}
_REASONING_BLOCKS = ("thinking", "redacted_thinking", "reasoning")
_CONTENT_BLOCKS = ("text", "image", "image_url", "audio", "file", "document")
_PAYLOAD_FIELDS = ("text", "source", "data", "image_url", "input_audio", "file", "file_data")
_HEAD_CHARACTERS = TOOL_OUTPUT_CHARACTERS * 3 // 5
"""How many characters of long tool output are kept from its start; the rest come from its end."""
_TAIL_CHARACTERS = TOOL_OUTPUT_CHARACTERS - _HEAD_CHARACTERS
_MARGIN_CHARACTERS = 8_000
"""Extra characters redacted beyond each cut, so that a secret which crosses the cut is still found."""
_FULL_REDACTION_CHARACTERS = TOOL_OUTPUT_CHARACTERS + 2 * _MARGIN_CHARACTERS


def is_bare(sent: object) -> bool:
    """Whether a message is only a role and text. Most of a long transcript is, and needs few of the checks."""
    return (
        isinstance(sent, dict)
        and len(sent) == 2
        and isinstance(sent.get("content"), str)
        and sent.get("role") in ("user", "assistant", "system")
    )


def chat_messages(sent: object, what: str) -> list[object]:
    """A message of any supported format, as the plain chat messages that `read_message` takes."""
    if _is_plain(sent):
        return [sent]
    # Imported late, so that the hook does not load it for the messages that hosts send.
    from afterturn.pipeline.events.formats import translate

    return translate(sent, what)


def _is_plain(sent: object) -> bool:
    """Whether it is certainly an OpenAI chat or Anthropic message, made of dicts alone."""
    if not (isinstance(sent, dict) and "role" in sent and sent.keys().isdisjoint(_TRANSLATED_FIELDS)):
        return False
    content, calls = sent.get("content"), sent.get("tool_calls") or []
    blocks = [] if content is None or isinstance(content, str) else content
    return all(
        isinstance(items, list) and len(items) <= EVENT_BLOCKS and all(map(_is_plain_part, items))
        for items in (blocks, calls)
    )


def _is_plain_part(part: object) -> bool:
    return (
        isinstance(part, dict)
        and not str(part.get("type")).startswith("tool-")
        and isinstance(part.get("function", part), dict)
    )


def read_message(sent: object, what: str) -> list[Json]:
    """One message, or several where Anthropic's format packs tool results into a user's message."""
    if (
        isinstance(sent, dict)
        and is_bare(sent)
        and (text := sanitize_text(_within_limit(sent["content"], what)))
    ):
        return [{"role": _ROLES[sent["role"]], "content": text}]
    message = lowercase_keys(sent, what)
    role = _ROLES.get(str(message.get("role")).strip().lower())
    if role is None:
        raise InvalidInput(f"{what} needs a role: system, user, assistant or tool")
    content = message.get("content")
    blocks = content if isinstance(content, list) else []
    sent_calls = message.get("tool_calls") or []
    if not isinstance(sent_calls, list):
        raise InvalidInput(f"{what}: tool_calls must be a list")
    if message.get("function_call"):
        sent_calls = [*sent_calls, message["function_call"]]
    calls = [_tool_call(call, what) for call in [*sent_calls, *_of_type(blocks, "tool_use")]]
    if "content" not in message and not calls:
        raise InvalidInput(f"{what} has no content")

    found = [_tool_result(block, "tool_use_id", what) for block in _of_type(blocks, "tool_result")]
    if role == "tool" and not found:
        found.append(_tool_result(message, "tool_call_id", what))
    elif (text := sanitize_text(_within_limit(_text(content, what), what))) or calls or not found:
        speaker = parse_name(message.get("name"), f"{what}: name")
        found.append({"role": role, "content": text, "name": speaker, "tool_calls": calls})

    sent_id = parse_name(message.get("id"), f"{what}: id")
    at = parse_time(
        split_fields(message, ("at",), what)[0].get("at"), f"{what}: at (or timestamp, created_at)"
    )
    for number, part in enumerate(found, 1):
        part["id"] = sent_id if sent_id is None or number == len(found) else f"{sent_id}#{number}"
        part["at"] = at and at.isoformat()
    return [{key: value for key, value in part.items() if value} for part in found]


def count_blocks(sent: object) -> int:
    """How many content blocks and tool calls a message has, found without reading each of them."""
    message = lowercase_keys(sent, "a message") if isinstance(sent, dict) else {}
    content, calls = message.get("content"), message.get("tool_calls")
    count = len(calls) if isinstance(calls, list) else 0
    if not isinstance(content, list) or not content:
        return count
    is_tool = _ROLES.get(str(message.get("role")).strip().lower()) == "tool"
    if is_tool and not _of_type(content[:1], "tool_result"):
        return count + _output_blocks(content)
    if len(content) > EVENT_BLOCKS:
        return len(content)
    results = _of_type(content, "tool_result")
    return count + len(content) + sum(_output_blocks(result.get("content")) for result in results)


def _output_blocks(output: object) -> int:
    """A list of a tool's own records is not made of blocks. It is clipped as text, however long it is."""
    return len(output) if isinstance(output, list) and output and _is_block(output[0]) else 0


def _within_limit(text: str, what: str) -> str:
    """Reject oversized text before redaction, which takes far longer."""
    if len(text) > EVENT_BYTES:
        raise LimitExceeded(f"{what} is past the limit of {EVENT_BYTES >> 20} MiB; send it in parts")
    return text


def _of_type(blocks: list[object], kind: str) -> list[Json]:
    return [block for block in blocks if isinstance(block, dict) and str(block.get("type")).endswith(kind)]


def _text(content: object, what: str) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list):
        raise InvalidInput(f"{what}: content must be a string, a list of blocks or null")
    return "\n".join(text for block in content if (text := _block_text(block, what)))


def _block_text(block: object, what: str) -> str:
    if isinstance(block, str):
        return block
    fields = lowercase_keys(block, f"{what}: each content block")
    kind = str(fields.get("type", "block"))
    if kind in _REASONING_BLOCKS or kind.endswith(("tool_use", "tool_result")):
        return ""
    text = fields.get("text", fields.get("refusal", fields.get("transcript")))
    # Images, audio and files leave a note that they were there, and none of their bytes.
    return text if isinstance(text, str) else f"[{kind[:40]}]"


def _tool_call(sent: object, what: str) -> Json:
    call = lowercase_keys(sent, f"{what}: each tool call")
    function = lowercase_keys(
        call.get("function") or call.get("custom") or call, f"{what}: a tool call's function"
    )
    tool = parse_name(function.get("name"), f"{what}: a tool call's name")
    if tool is None:
        raise InvalidInput(f"{what}: a tool call has no name")
    arguments = function.get("arguments", function.get("input", function.get("args")))
    return {
        "id": parse_name(call.get("id"), f"{what}: a tool call's id"),
        "name": tool,
        "arguments": "" if arguments is None else _redacted_json(_within_limit(_as_text(arguments), what)),
    }


def _redacted_json(text: str) -> str:
    """Redact a tool call's arguments value by value, so that valid JSON stays valid."""
    if has_too_many_values(text):
        return sanitize_text(text)
    try:
        parsed = json.loads(text)
        check_depth(parsed)
    except (ValueError, RecursionError):
        return sanitize_text(text)
    redacted = redact_json(parsed)
    return storable(text if redacted == parsed else _dumped(redacted))


def _tool_result(result: Json, call_field: str, what: str) -> Json:
    return {
        "role": "tool",
        "content": _tool_output(result.get("content"), what),
        "name": parse_name(result.get("name"), f"{what}: name"),
        "tool_call_id": parse_name(result.get(call_field), f"{what}: {call_field}"),
        "is_error": result.get("is_error") is True,
    }


def _tool_output(content: object, what: str) -> str:
    """A tool's output, redacted and then clipped. Clipping first could separate a secret from its label."""
    is_text = content is None or isinstance(content, str)
    is_blocks = isinstance(content, list) and bool(content) and all(map(_is_block, content))
    text = _text(content, what) if is_text or is_blocks else _dumped(content)
    if len(text) <= _FULL_REDACTION_CHARACTERS:
        return _clipped(sanitize_text(text) if is_text or is_blocks else _redacted_json(text))
    text = _without_private_spans(strip_recall(storable(text)))
    if len(text) <= _FULL_REDACTION_CHARACTERS:
        return _clipped(redact(text))
    # Redacting megabytes would hold up the agent. Each end is redacted with a margin, which is then dropped.
    head = redact(text[: _HEAD_CHARACTERS + _MARGIN_CHARACTERS])[:-_MARGIN_CHARACTERS][:_HEAD_CHARACTERS]
    tail = redact(text[-_TAIL_CHARACTERS - _MARGIN_CHARACTERS :])[_MARGIN_CHARACTERS:][-_TAIL_CHARACTERS:]
    return _joined(head, tail, len(text))


def _is_block(item: object) -> bool:
    """Whether it is a content block. A tool's own records often have a `type` too, so it needs a payload."""
    if not isinstance(item, dict):
        return False
    kind = str(item.get("type")).removeprefix("input_").removeprefix("output_")
    return kind in _CONTENT_BLOCKS and not item.keys().isdisjoint(_PAYLOAD_FIELDS)


def _without_private_spans(text: str) -> str:
    """Redact private spans and keys in the whole text, because they can be longer than any margin."""
    for sign, find in (("<", private_spans), ("----", private_keys)):
        if sign not in text:
            continue
        pieces, position = [], 0
        for start, end in find(text, lower_case(text)):
            pieces += [text[position:start], REDACTED]
            position = max(position, end)
        text = "".join(pieces) + text[position:]
    return text


def _clipped(text: str) -> str:
    # A forwarded event comes through here a second time, and must stay the same event.
    already = len(text) <= TOOL_OUTPUT_CHARACTERS + 60 and " characters left out …]\n" in text
    return (
        text
        if already or len(text) <= TOOL_OUTPUT_CHARACTERS
        else _joined(text[:_HEAD_CHARACTERS], text[-_TAIL_CHARACTERS:], len(text))
    )


def _joined(head: str, tail: str, length: int) -> str:
    return f"{head}\n[… {length - len(head) - len(tail):,} characters left out …]\n{tail}"


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else _dumped(value)


def _dumped(value: object) -> str:
    try:
        try:
            return json.dumps(value, ensure_ascii=False, default=_as_json)
        except TypeError:
            return json.dumps(_with_text_keys(value), ensure_ascii=False, default=_as_json)
    except (ValueError, RecursionError):  # An object that holds itself.
        raise too_deep() from None


def _with_text_keys(value: object) -> object:
    """A Python tool may return a dict whose keys are dates, UUIDs or tuples, which JSON does not allow."""
    if isinstance(value, list | tuple):
        return [_with_text_keys(item) for item in value]
    if (fields := object_fields(value)) is None:
        return value
    return {str(key): _with_text_keys(item) for key, item in fields.items()}


def _as_json(value: object) -> object:
    """A Python caller's models and dataclasses stand as their fields; dates, paths and the like as their text."""
    if isinstance(value, bytes):
        return "[file]"
    return str(value) if (fields := object_fields(value)) is None else fields
