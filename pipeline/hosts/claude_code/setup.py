"""Registers the hooks and the MCP server with Claude Code. A plugin could not raise the `SessionEnd` timeout."""

import os
from pathlib import Path
from typing import Any

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.hosts.claude_code import records
from afterturn.pipeline.hosts.command_hooks.mcp_server import NAME, server_entry
from afterturn.pipeline.hosts.command_hooks.registration import register
from afterturn.pipeline.hosts.setup import Files, Setup, json_file, read_json

_TIMEOUT_SECONDS = {
    "SessionStart": 10,
    "UserPromptSubmit": 10,
    "Stop": 30,
    "PreCompact": 30,
    "Notification": 10,
    "SessionEnd": 10,
}


def _settings() -> Path:
    return Path(records.folder(), "settings.json")


def _with_server(entry: dict[str, Any] | None) -> Files:
    """MCP servers for all projects are not in the settings, but in the file where Claude Code keeps its state."""
    path = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~", ".claude.json").expanduser().absolute()
    state = read_json(path)
    if not isinstance(servers := state.get("mcpServers") or {}, dict):
        raise InvalidInput(f"{path}: `mcpServers` must be an object; nothing was changed")
    if servers.get(NAME) == entry:
        return {}
    state["mcpServers"] = {
        name: server for name, server in {**servers, NAME: entry}.items() if server is not None
    }
    if not state["mcpServers"]:
        del state["mcpServers"]
    return json_file(path, state) if state or path.is_symlink() else {path: None}


def _install(command: list[str]) -> Files:
    server = {"type": "stdio", **server_entry(command)}
    return register(_settings(), command, _TIMEOUT_SECONDS) | _with_server(server)


SETUP = Setup(
    install=_install,
    uninstall=lambda: register(_settings(), [], {}) | _with_server(None),
    by_hand=(f"Restart Claude Code, and see that /hooks lists afterturn-hook and /mcp lists {NAME}.",),
)
