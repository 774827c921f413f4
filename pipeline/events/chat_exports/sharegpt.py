"""ShareGPT data: a list of turns, each with `from` and `value`, as fine-tuning tools read and write it."""

import json
from typing import Any

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.chat_exports.common import ExportedChat, Json, tool_call
from afterturn.pipeline.events.fields import lowercase_keys, parse_name, split_fields
from afterturn.pipeline.home.ids import digest

NAME = "ShareGPT"

_TURN_LISTS = ("conversations", "conversation", "items")
_ROLES = {
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "bard", "bing", "model", "assistant", "function_call"), "assistant"),
    **dict.fromkeys(("observation", "tool", "function", "function_response"), "tool"),
    "system": "system",
}


def recognises(record: Json) -> bool:
    return not record.keys() & {"role", "kind", "messages"} and _turns(record) is not None


def read(record: Json) -> ExportedChat:
    messages: list[Json | InvalidInput] = []
    if record.get("system"):
        messages.append({"role": "system", "content": record["system"]})
    for turn in _turns(record) or []:
        try:
            messages.append(message_of(lowercase_keys(turn, "each turn")))
        except InvalidInput as error:
            messages.append(error)
    fields = split_fields(record, ("user", "session", "agent", "at"), "a conversation")[0]
    # Many conversations open with the same greeting, so one without an id is known by its first exchange.
    opening = [turn for turn in messages if isinstance(turn, dict) and turn["role"] != "system"][:2]
    name = parse_name(record.get("id"), "id") or digest(opening, length=16)
    # Ids are often row numbers. The prefix keeps them apart from an application's own sessions.
    return ExportedChat(fields | {"session": fields.get("session") or f"sharegpt-{name}"}, messages)


def is_turn(record: Json) -> bool:
    return "from" in record and "value" in record


def message_of(turn: Json) -> Json:
    if "role" in turn:  # Some tools write chat messages under ShareGPT's `conversations`.
        return turn
    own = split_fields(turn, ("user", "session", "at"), "a turn")[0]
    speaker = str(turn.get("from")).strip().lower()
    if speaker not in _ROLES or "value" not in turn:
        raise InvalidInput(
            "a turn needs `value`, and `from`: human, gpt, system, function_call or observation"
        )
    if speaker == "function_call":
        return own | {"role": "assistant", "tool_calls": _calls(turn["value"])}
    return own | {"role": _ROLES[speaker], "content": turn["value"]}


def _turns(record: Json) -> list[object] | None:
    for field in _TURN_LISTS:
        turns = record.get(field)
        if isinstance(turns, list) and (
            any(map(_names_a_speaker, turns)) or (field, turns) == ("conversations", [])
        ):
            return turns
    return None


def _names_a_speaker(turn: object) -> bool:
    return isinstance(turn, dict) and bool(lowercase_keys(turn, "a turn").keys() & {"from", "role"})


def _calls(value: object) -> list[Json]:
    try:
        calls: Any = json.loads(value) if isinstance(value, str) else value
        return [
            tool_call(None, call["name"], call.get("arguments"))
            for call in (calls if isinstance(calls, list) else [calls])
        ]
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InvalidInput("a function_call's value must be JSON with a `name`") from None
