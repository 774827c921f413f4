"""Gemini's `Content`: the SDK's objects, their dumps in snake case, and the API's JSON in camel case."""

from afterturn.pipeline.events.fields import Json
from afterturn.pipeline.events.formats.builder import (
    MessageBuilder,
    attachment,
    fields_of,
    first_of,
    parts_of,
)


def matches(message: Json) -> bool:
    return "parts" in message and message.get("content") is None and "kind" not in message


def translate(message: Json) -> list[Json]:
    role = message.get("role") or "user"  # The API's own default.
    builder = MessageBuilder("assistant" if role == "model" else role, id=message.get("id"))
    for part in parts_of(message["parts"]):
        if not part.get("thought"):
            _add_part(builder, _without_case(part))
    return builder.build()


def _add_part(builder: MessageBuilder, part: Json) -> None:
    builder.add_text(part.get("text"))
    if call := _without_case(first_of(part, "functioncall", "toolcall")):
        builder.add_call(call.get("id"), call.get("name") or "provider_tool", call.get("args"))
    if result := _without_case(first_of(part, "functionresponse", "toolresponse")):
        output = result.get("response")
        failed = isinstance(output, dict) and bool(output.get("error"))
        builder.add_result(result.get("id"), result.get("name"), output, failed=failed)
    if code := _without_case(part.get("executablecode")):
        builder.add_call(code.get("id"), "code_execution", {"code": code.get("code")})
    if ran := _without_case(part.get("codeexecutionresult")):
        failed = ran.get("outcome") not in (None, "OUTCOME_OK")
        builder.add_result(ran.get("id"), "code_execution", ran.get("output"), failed=failed)
    if speech := _without_case(part.get("audiotranscription")):
        builder.add_text(speech.get("text"))
    if file := _without_case(first_of(part, "inlinedata", "filedata")):
        builder.add_block(attachment(file.get("mimetype")))


def _without_case(value: object) -> Json:
    """The fields under names that are the same for `function_call` and `functionCall`."""
    return {str(name).replace("_", "").lower(): item for name, item in fields_of(value).items()}
