"""Requests and replies as OpenAI's Chat Completions and Responses and Anthropic's Messages carry them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from afterturn.pipeline.reasoning.models.scripted.script import Reply, Request

Json = dict[str, Any]


@dataclass(frozen=True)
class WireFormat:
    read: Callable[[Json, dict[str, str], int], Request]
    write: Callable[[Reply, str, int, int], Json]


def _text(content: str | list[Json] | None) -> str:
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or [])


def _read_openai(body: Json, headers: dict[str, str], port: int) -> Request:
    def said_by(*roles: str) -> list[str]:
        return [_text(message["content"]) for message in body["messages"] if message["role"] in roles]

    system = "\n".join(said_by("system", "developer"))
    tools = [tool["function"]["name"] for tool in body.get("tools", [])]
    return Request("openai", system, said_by("user"), tools, said_by("tool"), body, headers, port)


def _write_openai(reply: Reply, model: str, read: int, written: int) -> Json:
    calls = [
        {"id": uuid4().hex, "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
        for name, given in reply.tool_calls
    ]
    message: Json = {"role": "assistant", "content": reply.text, "refusal": None}
    if calls:
        message |= {"content": reply.text or None, "tool_calls": calls}
    reason = "length" if reply.cut_off else "tool_calls" if calls else "stop"
    return {
        "id": uuid4().hex,
        "object": "chat.completion",
        "created": 1,
        "provider": "scripted",  # OpenRouter names the server that it passed the request to.
        "model": model,
        "choices": [{"index": 0, "message": message, "logprobs": None, "finish_reason": reason}],
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
    }


def _read_responses(body: Json, headers: dict[str, str], port: int) -> Request:
    items = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]

    def said_by(*roles: str) -> list[str]:
        return [_text(item["content"]) for item in items if item.get("role") in roles]

    system = "\n".join(filter(None, [body.get("instructions"), *said_by("system", "developer")]))
    tools = [tool["name"] for tool in body.get("tools", [])]
    results = [_text(item["output"]) for item in items if item.get("type") == "function_call_output"]
    return Request("openai-responses", system, said_by("user"), tools, results, body, headers, port)


def _write_responses(reply: Reply, model: str, read: int, written: int) -> Json:
    status = "incomplete" if reply.cut_off else "completed"
    content = [{"type": "output_text", "text": reply.text, "annotations": []}]
    message = {"type": "message", "role": "assistant", "content": content}
    calls = [
        {"type": "function_call", "call_id": uuid4().hex, "name": name, "arguments": json.dumps(given)}
        for name, given in reply.tool_calls
    ]
    items: list[Json] = [message, *calls] if reply.text else [*calls]
    return {
        "id": f"resp_{uuid4().hex}",
        "object": "response",
        "created_at": 1,
        "model": model,
        "status": status,
        "incomplete_details": {"reason": "max_output_tokens"} if reply.cut_off else None,
        "output": [{"id": uuid4().hex, "status": status, **item} for item in items],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": read,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": written,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": read + written,
        },
    }


def _read_anthropic(body: Json, headers: dict[str, str], port: int) -> Request:
    parts: list[Json] = []
    for message in body["messages"]:
        if message["role"] == "user":
            content = message["content"]
            parts += [{"text": content}] if isinstance(content, str) else content
    texts = [part["text"] for part in parts if "text" in part]
    results = [_text(part["content"]) for part in parts if "tool_use_id" in part]
    tools = [tool["name"] for tool in body.get("tools", [])]
    return Request("anthropic", _text(body.get("system")), texts, tools, results, body, headers, port)


def _write_anthropic(reply: Reply, model: str, read: int, written: int) -> Json:
    calls = [
        {"type": "tool_use", "id": uuid4().hex, "name": name, "input": given}
        for name, given in reply.tool_calls
    ]
    return {
        "id": uuid4().hex,
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [{"type": "text", "text": reply.text}, *calls] if reply.text else calls,
        "stop_reason": "max_tokens" if reply.cut_off else "tool_use" if calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": read, "output_tokens": written},
    }


BY_PATH = {
    "/v1/chat/completions": WireFormat(_read_openai, _write_openai),
    "/v1/responses": WireFormat(_read_responses, _write_responses),
    "/v1/messages": WireFormat(_read_anthropic, _write_anthropic),
}
