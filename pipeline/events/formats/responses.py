"""The items of OpenAI's Responses API that are not messages. The OpenAI Agents SDK uses them too.

New tools are added to that API often, so calls and outputs are told by how their type ends.
"""

from afterturn.pipeline.events.fields import Json
from afterturn.pipeline.events.formats.builder import MessageBuilder, attachment, fields_of, first_of

_CALLS = ("_call", "program")
_OUTPUTS = ("_output", "_result")
_BOOKKEEPING = (
    "reasoning",
    "compaction",
    "mcp_",
    "item_reference",
    "additional_tools",
    "configuration_update",
)
_ARGUMENT_FIELDS = (
    "arguments",
    "input",
    "action",
    "actions",
    "operation",
    "code",
    "queries",
    "revised_prompt",
)


def matches(item: Json) -> bool:
    kind = str(item.get("type"))
    if kind.startswith(_BOOKKEEPING):
        return True
    # An item of a type that we do not know is passed over only if it says nothing.
    is_silent = "type" in item and "id" in item and item.keys() <= {"type", "id", "status", "current_time"}
    return "role" not in item and (kind.endswith(_CALLS + _OUTPUTS) or is_silent)


def translate(item: Json) -> list[Json]:
    # An item's own id is left out: it is absent when the same item is sent back as input.
    kind, call_id, builder = str(item["type"]), first_of(item, "call_id", "id"), MessageBuilder("assistant")
    failed = bool(item.get("error")) or item.get("status") == "failed" or item.get("is_error") is True
    if kind.endswith(_CALLS):
        tool = item.get("name") or kind.removesuffix("_call")
        builder.add_call(call_id, tool, first_of(item, *_ARGUMENT_FIELDS))
        # Tools that run at the provider carry their result in the call. An image's `result` is its bytes.
        if (output := first_of(item, "error", "output", "outputs", "results")) is not None:
            builder.add_result(call_id, tool, output, failed=failed)
    elif kind.endswith(_OUTPUTS):
        output = first_of(item, "output", "result", "tools")
        if fields_of(output).get("type") == "computer_screenshot":
            output = [attachment("image")]
        builder.add_result(call_id, item.get("name"), output, failed=failed)
    return builder.build()
