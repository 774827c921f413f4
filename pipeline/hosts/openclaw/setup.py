"""OpenClaw's plugin folder, and its entry in `openclaw.json`. Other settings and comments are kept."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.hosts import tools
from afterturn.pipeline.hosts.openclaw import json5
from afterturn.pipeline.hosts.setup import Files, Setup, read_text

_NAME = "afterturn"
_ENTRY = ["plugins", "entries", _NAME]
_MANIFESTS = {
    "package.json": {"name": _NAME, "type": "module", "openclaw": {"extensions": ["./index.js"]}},
    "openclaw.plugin.json": {
        "id": _NAME,
        "configSchema": {"type": "object"},
        "activation": {"onStartup": True},
        "contracts": {"tools": list(tools.TOOLS)},
        # These profiles hide a plugin's tools unless it names them.
        "toolMetadata": {name: {"profiles": ["coding", "messaging"]} for name in tools.TOOLS},
        "cliCommands": [
            {
                "name": "afterturn-model",
                "description": "One completion for afterturn",
                "hasSubcommands": False,
            }
        ],
    },
}


def _state() -> Path:
    home = Path(os.environ.get("OPENCLAW_HOME") or "~")
    return Path(os.environ.get("OPENCLAW_STATE_DIR") or home / ".openclaw").expanduser()


def _install(command: list[str]) -> Files:
    shim = read_text(Path(__file__).with_name("shim.js"))
    shim = shim.replace("__TOOLS__", json.dumps(tools.definitions(), indent=2))
    shim = shim.replace("__COMMAND__", json.dumps(command))
    folder = _state() / "extensions" / _NAME
    manifests = {folder / name: json.dumps(fields, indent=2) + "\n" for name, fields in _MANIFESTS.items()}
    return {folder / "index.js": shim, **manifests, **_config(_enabled)}


def _uninstall() -> Files:
    folder = _state() / "extensions" / _NAME
    return {**{folder / name: None for name in ("index.js", *_MANIFESTS)}, **_config(_removed)}


def _config(edit: Callable[[str], str]) -> Files:
    path = Path(os.environ.get("OPENCLAW_CONFIG_PATH") or _state() / "openclaw.json").expanduser()
    text = read_text(path)
    text = text if text.strip() else "{\n}\n"
    try:
        edited = edit(text)
    except ValueError as error:
        raise InvalidInput(f"{path}: {error}; nothing was changed") from None
    return {} if edited == text else {path: edited}


def _enabled(text: str) -> str:
    # Without that access, OpenClaw calls neither the hook before a turn nor the one after it.
    wanted = {"enabled": True, "hooks": {"allowConversationAccess": True}}
    text = json5.with_member(text, _ENTRY, wanted)
    for path in (["enabled"], ["hooks", "allowConversationAccess"]):
        text = json5.with_member(text, _ENTRY + path, True)
    root = json5.parse(text)
    for path in (["plugins", "enabled"], [*_ENTRY, "enabled"], [*_ENTRY, "hooks", "allowConversationAccess"]):
        if (switch := root.find(*path)) and switch.token == "false":
            raise ValueError(f"{'.'.join(path)} is false, which keeps the plugin from running")
    if root.find("plugins", "deny", _NAME):
        raise ValueError(f"plugins.deny names {_NAME}")
    # An empty list allows every plugin, and ours alone on it would bar the others.
    allowed = root.find("plugins", "allow")
    return json5.with_item(text, allowed, _NAME) if allowed and allowed.members else text


def _removed(text: str) -> str:
    if (allowed := json5.parse(text).find("plugins", "allow")) and len(allowed.members) > 1:
        text = json5.without(text, "plugins", "allow", _NAME)
    if not json5.parse(text).find(*_ENTRY):
        return text
    text = json5.without(text, *_ENTRY)
    for path in (_ENTRY[:2], _ENTRY[:1]):
        if (left := json5.parse(text).find(*path)) and text.startswith("{}", left.opens):
            text = json5.without(text, *path)
    return text


SETUP = Setup(
    install=_install,
    uninstall=_uninstall,
    by_hand=["Restart the gateway if one runs: openclaw gateway restart"],
)
