"""How a host that runs commands as hooks starts `afterturn mcp`, for the same home and store as its hooks."""

from pathlib import Path
from typing import Any

NAME = "afterturn-memory"
"""Not `afterturn`, so that an entry which the user made under that name is neither changed nor removed."""


def server_entry(hook_command: list[str]) -> dict[str, Any]:
    program, _host, *words = hook_command
    options = dict(zip(words[::2], words[1::2], strict=True))
    entry: dict[str, Any] = {"command": str(Path(program).with_name("afterturn")), "args": ["mcp"]}
    if store := options.get("--store"):
        entry["args"] += ["--store", store]
    if home := options.get("--home"):
        entry["env"] = {"AFTERTURN_HOME": home}
    return entry
