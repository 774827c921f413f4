"""Pydantic AI's `ModelRequest` and `ModelResponse`: the objects, and `all_messages_json`."""

from afterturn.pipeline.events.fields import Json
from afterturn.pipeline.events.formats.builder import MessageBuilder, attachment, fields_of, listed, parts_of

_FILE_KINDS = ("binary", "image-url", "audio-url", "video-url", "document-url", "uploaded-file")


def matches(message: Json) -> bool:
    return message.get("kind") in ("request", "response") and "parts" in message


def translate(message: Json) -> list[Json]:
    parts = parts_of(message["parts"])
    if message["kind"] == "response":
        builder = MessageBuilder("assistant")
        for part in parts:
            _add_part(builder, part)
        return builder.build()
    messages = []
    for part in parts:
        # The framework's own prompts, such as a request to try again, must not count as the user's words.
        is_users = part.get("part_kind") == "user-prompt" or part.get("speaker") == "user"
        _add_part(builder := MessageBuilder("user" if is_users else "system"), part)
        at = {"at": part["timestamp"]} if part.get("timestamp") else {}
        messages += [one | at for one in builder.build()]
    return messages


def _add_part(builder: MessageBuilder, part: Json) -> None:
    """Thinking, instructions and what capabilities add are left out: nobody said them."""
    kind, content = str(part.get("part_kind")), part.get("content")
    call_id, tool = part.get("tool_call_id"), part.get("tool_name")
    if kind.endswith("tool-call"):
        builder.add_call(call_id, tool, part.get("args"))
    elif kind.endswith("tool-return") or (kind == "retry-prompt" and tool):
        failed = kind == "retry-prompt" or part.get("outcome") not in (None, "success")
        builder.add_result(call_id, tool, _without_files(content), failed=failed)
    elif kind == "speech":
        builder.add_block({"type": "audio", "transcript": part.get("transcript")})
    elif kind in ("user-prompt", "system-prompt", "text", "file"):
        for item in listed(content):
            fields = fields_of(item)
            if fields.get("kind") in _FILE_KINDS:
                builder.add_block(_file_note(fields))
            else:
                builder.add_text(item if isinstance(item, str) else fields.get("content"))


def _without_files(output: object) -> object:
    if isinstance(output, list):
        return [_without_file(item) for item in output]
    return _without_file(output)


def _without_file(value: object) -> object:
    fields = fields_of(value)
    is_file = fields.get("kind") in _FILE_KINDS and "vendor_metadata" in fields
    return f"[{_file_note(fields)['type']}]" if is_file else value


def _file_note(fields: Json) -> Json:
    return attachment(fields.get("media_type") if fields["kind"] == "binary" else fields["kind"])
