"""Claude.ai's data export. Newer ones name each message's parent, and hold the branches of edits and retries."""

from collections.abc import Iterator
from itertools import groupby

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.chat_exports.common import ExportedChat, Json, branch_to, local_time, tool_call
from afterturn.pipeline.events.fields import parse_time

NAME = "Claude.ai"


def recognises(record: Json) -> bool:
    return isinstance(record.get("chat_messages"), list) and not record.keys() & {"role", "kind", "messages"}


def account_of(record: Json) -> str | None:
    """Whose conversation it is. An organisation's export holds those of all its members."""
    account = record.get("account")
    return str(account["uuid"]) if isinstance(account, dict) and account.get("uuid") else None


def read(record: Json) -> ExportedChat:
    messages: list[Json | InvalidInput] = []
    for message in _current_branch(record):
        try:
            at = local_time(message.get("created_at") or record.get("created_at"), "a message's created_at")
        except InvalidInput as error:
            messages.append(error)
            continue
        # The first part keeps the message's id, so that ids stay the same if the message is continued.
        for number, part in enumerate(_parts(message)):
            uuid = message.get("uuid")
            messages.append(part | {"at": at, "id": f"{uuid}.{number}" if uuid and number else uuid})
    return ExportedChat({"session": record.get("uuid"), "agent": "claude.ai"}, messages)


def _current_branch(record: Json) -> list[Json]:
    messages: list[Json] = record["chat_messages"]
    by_id = {message["uuid"]: message for message in messages if message.get("uuid")}
    if len(by_id) < len(messages) or not any(m.get("parent_message_uuid") in by_id for m in messages):
        return messages
    parents: dict[str, str | None] = {}
    previous = None
    for uuid, message in by_id.items():
        # Messages from before parents were recorded follow each other.
        parents[uuid] = message.get("parent_message_uuid", previous)
        previous = uuid
    leaf = record.get("current_leaf_message_uuid")
    if leaf not in by_id:
        inner = set(parents.values())
        leaves = [uuid for uuid in reversed(by_id) if uuid not in inner] or list(by_id)
        leaf = max(leaves, key=lambda uuid: _created(by_id[uuid]))
    return [by_id[uuid] for uuid in branch_to(leaf, parents)]


def _created(message: Json) -> float:
    at = parse_time(message.get("created_at"), "a message's created_at")
    return at.timestamp() if at else 0


def _parts(message: Json) -> Iterator[Json]:
    """One reply holds a whole turn: text, tool calls, their results and more text."""
    role = message["sender"]
    # `text` repeats the blocks with the reasoning mixed in, so it is used only by exports that have none.
    blocks = message.get("content") or [{"type": "text", "text": message.get("text")}]
    files = [*(message.get("attachments") or []), *(message.get("files") or [])]
    # An attachment is not the user's own words, so only its name is kept.
    notes = dict.fromkeys(f"[file: {file.get('file_name') or 'pasted text'}]" for file in files)
    blocks = [*blocks, *({"type": "text", "text": note} for note in notes)]
    for is_result, group in groupby(blocks, lambda block: block.get("type") == "tool_result"):
        run = list(group)
        if is_result:
            yield from map(_tool_result, run)
            continue
        text = "\n".join(
            block["text"] for block in run if block.get("type") != "thinking" and block.get("text")
        )
        calls = [
            tool_call(block.get("id"), block.get("name"), block.get("input"))
            for block in run
            if block.get("type") == "tool_use"
        ]
        if text.strip() or calls:
            yield {"role": role, "content": text.strip(), "tool_calls": calls}


def _tool_result(block: Json) -> Json:
    content = block.get("content")
    if isinstance(content, list):
        content = "\n".join(filter(None, (item.get("text") or item.get("title") for item in content)))
    return {
        "role": "tool",
        "content": content,
        "name": block.get("name"),
        "tool_call_id": block.get("tool_use_id"),
        "is_error": block.get("is_error"),
    }
