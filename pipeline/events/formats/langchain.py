"""LangChain's messages: the objects, and what `model_dump`, `messages_to_dict` and `dumpd` make of them."""

from afterturn.pipeline.events.fields import Json
from afterturn.pipeline.events.formats.builder import MessageBuilder, fields_of, first_of, parts_of

_ROLES = {
    "human": "user",
    "ai": "assistant",
    "system": "system",
    "tool": "tool",
    "function": "tool",
    "chat": None,  # It has a `role` of its own.
    "remove": None,  # An order to LangGraph to drop a message from its state.
}
_CALL_BLOCKS = (
    "tool_call",
    "tool_call_chunk",
    "invalid_tool_call",
    "server_tool_call",
    "function_call",
    "tool_use",
)


def matches(message: Json) -> bool:
    fields = _unwrapped(message)
    return (
        _kind(fields) in _ROLES and "content" in fields and ("role" not in fields or _kind(fields) == "chat")
    )


def translate(message: Json) -> list[Json]:
    fields = _unwrapped(message)
    if _kind(fields) == "remove":
        return []
    extra = fields_of(fields.get("additional_kwargs"))
    role = _ROLES[_kind(fields)] or fields.get("role")
    if extra.get("lc_source"):
        role = "system"  # Middleware wrote it, such as a summary, though it may be typed as the user's.
    builder = MessageBuilder(role, id=_lasting_id(fields), name=fields.get("name"))
    if role == "tool":
        failed = fields.get("status") == "error"
        builder.add_result(fields.get("tool_call_id"), fields.get("name"), fields["content"], failed=failed)
        return builder.build()
    calls = [*parts_of(fields.get("tool_calls")), *parts_of(fields.get("invalid_tool_calls"))]
    listed_ids = {str(call.get("id")) for call in calls}
    for block in parts_of(fields["content"]):
        _add_block(builder, block, listed_ids)
    if not fields["content"]:
        builder.add_text(extra.get("refusal") or fields_of(extra.get("audio")).get("transcript"))
    for call in calls:
        builder.add_call(call.get("id"), call.get("name") or "unnamed", call.get("args"))
    return builder.build()


def _add_block(builder: MessageBuilder, block: Json, listed_ids: set[str]) -> None:
    if block.get("type") == "non_standard":
        block = fields_of(block.get("value"))
    if block.get("type") == "server_tool_result":
        builder.add_result(
            block.get("tool_call_id"), None, block.get("output"), failed=block.get("status") == "error"
        )
    elif block.get("type") not in _CALL_BLOCKS:
        builder.add_block(block)
    # The content repeats, in the provider's own form, the calls that `tool_calls` lists.
    elif str(call_id := first_of(block, "call_id", "id")) not in listed_ids:
        builder.add_call(
            call_id, block.get("name") or "unnamed", first_of(block, "args", "arguments", "input")
        )


def _lasting_id(fields: Json) -> object:
    """None for an id that LangChain made up with the object. A transcript that is built again has new ones."""
    made_up = str(fields.get("id")).startswith("lc_") and not str(fields["id"]).startswith("lc_run")
    return None if made_up else fields.get("id")


def _unwrapped(message: Json) -> Json:
    inner = message.get("kwargs") if "lc" in message else message.get("data")
    if not isinstance(inner, dict):
        return message
    # LangChain.js leaves the type out of `kwargs`. Its class is the last item of `id`.
    path = message.get("id")
    return {"type": path[-1] if isinstance(path, list) and path else message.get("type"), **inner}


def _kind(fields: Json) -> str:
    return str(fields.get("type")).removesuffix("Chunk").removesuffix("Message").lower()
