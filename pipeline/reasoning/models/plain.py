"""Renders a dialogue with tool calls as plain text, for a model that only takes and returns text."""

import json
from typing import Any

from pydantic import BaseModel
from pydantic_ai.messages import ModelMessage, TextPart, ToolCallPart, ToolReturnPart, UserPromptPart
from pydantic_ai.models.function import AgentInfo

from afterturn.contracts.errors import BadModelOutput
from afterturn.pipeline.reasoning.models.answers import read_answer

_TOOLS = """\
## Calling tools

To call tools, reply with this JSON and nothing else, and you will be sent their results:
{"tool_calls": [{"name": "TOOL", "arguments": {}}]}
When you need no more tools, give the answer that the task asks for. The tools:"""


class _Call(BaseModel):
    name: str
    arguments: dict[str, Any] = {}


class _Calls(BaseModel):
    tool_calls: list[_Call]


def system_prompt(info: AgentInfo) -> str:
    tools = [
        json.dumps({"name": t.name, "description": t.description, "arguments": t.parameters_json_schema})
        for t in info.function_tools
    ]
    return "\n".join([info.instructions or "", *(["", _TOOLS, *tools] if tools else [])])


def render_messages(messages: list[ModelMessage]) -> str:
    """The dialogue as text. Model and tool output is JSON on one line, so it cannot imitate the labels."""
    paragraphs = []
    for part in (part for message in messages for part in message.parts):
        match part:
            case UserPromptPart():
                paragraphs.append(str(part.content))
            case TextPart():
                paragraphs.append(f"You replied: {_line(part.content)}")
            case ToolCallPart():
                paragraphs.append(f"You called: {_line({'name': part.tool_name, 'arguments': part.args})}")
            case ToolReturnPart():
                paragraphs.append(f"Result: {_line({'name': part.tool_name, 'result': part.content})}")
    return "\n\n".join(paragraphs)


def parse_reply(reply: str, info: AgentInfo) -> list[TextPart | ToolCallPart]:
    try:
        calls = read_answer(reply, _Calls).tool_calls if info.function_tools else []
    except BadModelOutput:
        calls = []
    return [ToolCallPart(call.name, call.arguments) for call in calls] or [TextPart(reply)]


def _line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
