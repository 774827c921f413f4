"""Our hooks in Codex's `hooks.json`, and the MCP server in its `config.toml`. Trusting hooks is left to the user."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.hosts.command_hooks.mcp_server import NAME, server_entry
from afterturn.pipeline.hosts.command_hooks.registration import register
from afterturn.pipeline.hosts.setup import Files, Setup, read_text

# Codex allows `SessionEnd` three seconds at most.
_TIMEOUT_SECONDS = {"SessionStart": 10, "UserPromptSubmit": 10, "Stop": 30, "PreCompact": 30, "SessionEnd": 3}


def _settings() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex", "hooks.json").expanduser().absolute()


def _with_server(entry: dict[str, Any] | None) -> Files:
    """Comments, layout and whatever the user added to our entry, such as `enabled`, are kept."""
    path = _settings().with_name("config.toml")
    text = read_text(path)
    try:
        config = tomlkit.parse(text)
    except TOMLKitError as error:
        raise InvalidInput(f"{path}: {error}; nothing was changed") from None
    servers = config.get("mcp_servers", {})
    if not isinstance(servers, dict) or not isinstance(servers.get(NAME, {}), dict):
        raise InvalidInput(f"{path}: `mcp_servers` must hold a table for each server; nothing was changed")
    if entry is None and NAME not in servers:
        return {}
    line_end = "\r\n" if "\r\n" in text else "\n"
    if entry is None:
        edited = _without_server(text, config, line_end)
    elif NAME in servers:
        servers[NAME].update({key: value for key, value in entry.items() if servers[NAME].get(key) != value})
        edited = config.as_string()
    elif isinstance(servers, InlineTable):
        servers[NAME] = entry
        edited = config.as_string()
    else:
        # At the end, where it comes between no comment and the table that the comment is about.
        added = tomlkit.dumps({"mcp_servers": {NAME: entry}}).replace("\n", line_end)
        edited = text + line_end + added if text else added
    return {path: edited if edited or path.is_symlink() else None}


def _without_server(text: str, config: tomlkit.TOMLDocument, line_end: str) -> str:
    """tomlkit takes the comments after a table for a part of it, so the table's own lines are removed instead."""
    expected = config.unwrap()
    del expected["mcp_servers"][NAME]
    table = rf"""(?:{line_end}|\A)\[mcp_servers\.{NAME}(?:\..*)?\]{line_end}(?:[\w"' ].*\n|\].*\n)*"""
    edited = re.sub(table, "", text)
    with suppress(TOMLKitError):
        if {"mcp_servers": {}, **tomlkit.parse(edited).unwrap()} == expected:
            return edited
    config["mcp_servers"].pop(NAME)  # The user has written the entry in another form.
    return config.as_string()


def _install(command: list[str]) -> Files:
    # Codex gives its hooks its whole environment, but a server only the variables that are named.
    settings = [f"AFTERTURN_{name.upper()}" for name in Settings.model_fields]
    server = {**server_entry(command), "env_vars": [*settings, "AFTERTURN_USER", "XDG_DATA_HOME"]}
    server.setdefault("env", {})
    return register(_settings(), command, _TIMEOUT_SECONDS) | _with_server(server)


SETUP = Setup(
    install=_install,
    uninstall=lambda: register(_settings(), [], {}) | _with_server(None),
    by_hand=("Restart Codex, and trust the afterturn hooks in /hooks. Until then it skips them.",),
)
