"""ChatGPT's data export. A conversation is a tree, in which every edit or retry starts a branch."""

import re
from collections.abc import Iterator

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.chat_exports.common import ExportedChat, Json, branch_to, local_time, tool_call
from afterturn.pipeline.events.fields import parse_time

NAME = "ChatGPT"

_NOT_SAID = ("thoughts", "reasoning_recap", "user_editable_context", "model_editable_context")
"""The content types of the model's reasoning, and of the settings that are repeated in each conversation."""
_WIDGET = re.compile("\ue200([^\ue200\ue201]*)\ue201|【[^【】†]*†[^【】]*】")
"""Markup that the app shows as a citation, a link or a card. The first form uses private-use characters."""
_ENTITY_NAME = re.compile('entity\ue202\\["[^"]*", ?"([^"]*)"')
_HIGHLIGHT_MARKS = dict.fromkeys(range(0xE203, 0xE207))


def recognises(record: Json) -> bool:
    return isinstance(record.get("mapping"), dict) and not record.keys() & {"role", "kind", "messages"}


def read(record: Json) -> ExportedChat:
    session = record.get("conversation_id") or record.get("id")
    return ExportedChat({"session": session, "agent": "chatgpt"}, list(_messages(record)))


def _current_branch(record: Json) -> list[str]:
    nodes = record["mapping"]
    parents = {node_id: node.get("parent") for node_id, node in nodes.items()}
    leaf = record.get("current_node")
    if leaf not in nodes:
        inner = set(parents.values())
        leaves = [node_id for node_id in reversed(nodes) if node_id not in inner]
        leaf = max(leaves, key=lambda node_id: _created(nodes[node_id]), default=None)
    return branch_to(leaf, parents)


def _created(node: Json) -> float:
    at = parse_time((node.get("message") or {}).get("create_time") or None, "create_time")
    return at.timestamp() if at else 0


def _messages(record: Json) -> Iterator[Json | InvalidInput]:
    at = local_time(record.get("create_time") or None, "create_time")
    call_id = None
    for node_id in _current_branch(record):
        message = record["mapping"][node_id].get("message")
        if not message or not _is_part_of_chat(message):
            continue
        try:
            # Some messages have no time, and take that of the one before.
            at = local_time(message.get("create_time") or None, "a message's create_time") or at
        except InvalidInput as error:
            yield error
            continue
        author, text = message["author"], _text(message["content"])
        common = {"id": message.get("id") or node_id, "role": author["role"], "at": at}
        recipient = message.get("recipient") or "all"
        if author["role"] == "assistant" and recipient != "all":
            call_id = common["id"]
            yield common | {"tool_calls": [tool_call(call_id, recipient, text)]}
        elif not text.strip():
            continue
        elif author["role"] == "tool":
            yield common | {"content": text, "name": author.get("name"), "tool_call_id": call_id}
        else:
            call_id = None
            yield common | {"content": _without_widgets(text) if author["role"] == "assistant" else text}


def _is_part_of_chat(message: Json) -> bool:
    role = message["author"]["role"]
    # The app also hides tools' results, but those are the evidence for what the assistant says next.
    hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation") and role != "tool"
    content = message.get("content") or {}
    return bool(content) and role != "system" and not hidden and content.get("content_type") not in _NOT_SAID


def _text(content: Json) -> str:
    parts = content.get("parts") or [content.get("text") or content.get("result")]
    return "\n".join(filter(None, map(_part_text, [parts] if isinstance(parts, str) else parts)))


def _part_text(part: str | Json | None) -> str | None:
    if not isinstance(part, dict):
        return part
    # Speech comes as a transcription with `text`, beside a pointer to the recording.
    return part.get("text") or ("[image]" if part.get("content_type") == "image_asset_pointer" else None)


def _without_widgets(text: str) -> str:
    def shown(widget: re.Match[str]) -> str:
        entity = _ENTITY_NAME.match(widget[1] or "")
        return entity[1] if entity else ""

    return _WIDGET.sub(shown, text).translate(_HIGHLIGHT_MARKS).rstrip()
