"""The memory tools of the hosts that load a plugin. The hook fixes the store and the user, so the model cannot.

Claude Code and Codex get theirs from `afterturn mcp`.
"""

import json
from typing import Any

from pydantic import ValidationError

from afterturn.contracts.errors import AfterturnError, InvalidInput
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.integrations import tools as memory_tools

# Under another prefix, because a host's own memory plugin may have tools named `memory_…`.
TOOLS = {tool.name.replace("memory_", "afterturn_"): tool for tool in memory_tools.TOOLS}


def definitions() -> list[dict[str, Any]]:
    """Each tool's `name`, `description` and `parameters`, as JSON Schema."""
    found = []
    for name, tool in TOOLS.items():
        schema = tool.model_json_schema()
        for described in (schema, *schema["properties"].values()):
            del described["title"]
        found.append({"name": name, "description": schema.pop("description"), "parameters": schema})
    return found


def call(name: str, arguments: object, store: str, user: str | None) -> str:
    """Run a tool. Returns what a plugin expects: JSON with either `text` or `error`."""
    try:
        tool = _parsed(name, arguments)
        with Client() as client:
            return json.dumps({"text": tool.run(client.store(store), user, {})})
    except AfterturnError as error:
        return json.dumps({"error": str(error)})


def _parsed(name: str, arguments: object) -> memory_tools.MemoryTool:
    if name not in TOOLS:
        raise InvalidInput("there is no such tool; run `afterturn install` again")
    try:
        return TOOLS[name].model_validate(arguments)
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInput(f"{'.'.join(map(str, first['loc'])) or 'arguments'}: {first['msg']}") from None
