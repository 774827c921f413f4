"""Gemini CLI's session files: one JSON object, or a header line followed by messages and changes to them."""

from collections.abc import Iterator
from typing import Any

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.chat_exports.common import (
    MALFORMED,
    ExportedChat,
    Json,
    local_time,
    shape_fault,
    tool_call,
)

NAME = "Gemini CLI"

_NOT_TYPED = ("<session_context>", "<hook_context>", "<state_snapshot>")
"""How the text starts that the CLI itself sends in the user's role."""
_REFERENCED_FILES = "--- Content from referenced files ---"
"""After this line, the CLI appends the files that a prompt names with `@`."""


def recognises(record: Json) -> bool:
    return "sessionid" in record and "projecthash" in record


def continues_session(record: Json) -> bool:
    """Whether it is one of the lines that follow a header."""
    return any(key.startswith("$") for key in record) or record.keys() >= {"id", "type"}


class Session:
    """Replays a session's records, so that what the user rewound is left out."""

    def __init__(self, header: Json) -> None:
        self._header = header
        self._messages: dict[str, Json] = {}
        for message in header.get("messages") or []:
            self._messages[message["id"]] = message

    def apply(self, record: Json) -> None:
        if "$rewindTo" in record:
            while record["$rewindTo"] in self._messages:
                self._messages.popitem()
        elif "$set" in record:
            # The CLI rewrites its list when it compresses or masks the history. The originals say more.
            listed = record["$set"].get("messages") or []
            said = set(map(_words, self._messages.values())) if listed else set()
            for message in listed:
                if _words(message) not in said:  # It may have been given a new id.
                    self._messages.setdefault(message["id"], message)
        elif "id" in record:  # A message is written again whenever it gains tool calls or results.
            self._messages[record["id"]] = record

    def read(self) -> ExportedChat:
        messages: list[Json | InvalidInput] = []
        # In a subagent's session the "user" is the main agent, whose own session holds the result.
        for record in self._messages.values() if self._header.get("kind") != "subagent" else ():
            try:
                at = local_time(record.get("timestamp"), "a message's timestamp")
                messages += (message | {"at": at} for message in _converted(record))
            except InvalidInput as error:
                messages.append(error)
            except MALFORMED as error:
                messages.append(InvalidInput(f"a {NAME} message was not read: {shape_fault(error)}"))
        return ExportedChat({"session": self._header["sessionid"], "agent": "gemini-cli"}, messages)


def _converted(record: Json) -> Iterator[Json]:
    """Other types than these two are the CLI's own notices. Tool results are read from their calls."""
    if record.get("type") == "user":
        text = _text(record.get("displayContent") or record.get("content"))
        if text := text.partition(_REFERENCED_FILES)[0].strip():
            yield {"id": record["id"], "role": "user", "content": text}
    elif record.get("type") == "gemini":
        if text := _text(record.get("content")).strip():
            yield {"id": record["id"], "role": "assistant", "content": text}
        # Each call is a message of its own, because a later copy of the session may add calls to this record.
        for number, call in enumerate(record.get("toolCalls") or []):
            calls = [tool_call(call.get("id"), call.get("name"), call.get("args"))]
            yield {"id": f"{record['id']}.call-{number}", "role": "assistant", "tool_calls": calls}
            if call.get("result") is not None:
                yield {"id": f"{record['id']}.result-{number}", **_tool_result(call)}


def _words(record: Json) -> tuple[object, str]:
    return record.get("type"), _text(record.get("content"))


def _parts(content: Any) -> list[Json]:
    parts = content if isinstance(content, list) else [content or ""]
    return [{"text": part} if isinstance(part, str) else part for part in parts]


def _text(content: object) -> str:
    texts = (part["text"] for part in _parts(content) if part.get("text") and not part.get("thought"))
    return "".join(text for text in texts if not text.lstrip().startswith(_NOT_TYPED))


def _tool_result(call: Json) -> Json:
    # The result may also hold the responses to other calls that were made at the same time.
    responses = [part["functionResponse"] for part in _parts(call["result"]) if "functionResponse" in part]
    own: Json = next((found for found in responses if found.get("id") in (None, call.get("id"))), {})
    response = own.get("response") or {}
    return {
        "role": "tool",
        "content": response.get("output", response.get("error", response or _text(call["result"]))),
        "name": call.get("name"),
        "tool_call_id": call.get("id"),
        "is_error": call.get("status") in ("error", "cancelled"),
    }
