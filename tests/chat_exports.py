"""Small conversations in the shapes that ChatGPT, Claude.ai and Gemini CLI write."""

import json
import zipfile

START = 1_767_261_600  # 2026-01-01T10:00:00Z
NO_PARENT = "00000000-0000-4000-8000-000000000000"


def chatgpt_node(node_id, parent, role, content, second=0, **fields):
    if isinstance(content, str):
        content = {"content_type": "text", "parts": [content]}
    message = {
        "id": node_id,
        "author": {"role": role, "name": fields.pop("name", None), "metadata": {}},
        "create_time": None if second is None else START + second + 0.25,
        "content": content,
        "metadata": {},
        "recipient": "all",
    }
    return {"id": node_id, "parent": parent, "message": message | fields}


def chatgpt(nodes, current=None, conversation_id="c-1"):
    mapping = {"root": {"id": "root", "parent": None, "message": None}} | {node["id"]: node for node in nodes}
    return {
        "title": "Moving",
        "create_time": START,
        "mapping": mapping,
        "current_node": current,
        "conversation_id": conversation_id,
    }


def chatgpt_chat(*texts, conversation_id="c-1"):
    """One branch, in which the user and the assistant take turns."""
    nodes = [
        chatgpt_node(f"n{n}", f"n{n - 1}" if n else "root", ("user", "assistant")[n % 2], text, n)
        for n, text in enumerate(texts)
    ]
    return chatgpt(nodes, nodes[-1]["id"], conversation_id)


def claude_message(uuid, sender, content, minute=0, **fields):
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    at = f"2026-01-01T10:{minute:02}:00.000000Z"
    return {"uuid": uuid, "text": "", "content": blocks, "sender": sender, "created_at": at, **fields}


def claude(messages, uuid="k-1", account="account-1"):
    return {"uuid": uuid, "name": "Moving", "account": {"uuid": account}, "chat_messages": messages}


GEMINI_HEADER = {"sessionId": "g-1", "projectHash": "5f1c", "startTime": "2026-01-01T10:00:00.000Z"}


def gemini_message(message_id, kind, content, **fields):
    return {
        "id": message_id,
        "timestamp": "2026-01-01T10:00:00.000Z",
        "type": kind,
        "content": content,
        **fields,
    }


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, str | bytes) else json.dumps(content))
    return path
