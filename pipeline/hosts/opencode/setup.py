"""OpenCode loads whatever is in its folder of plugins, so none of the user's settings is touched."""

import os
from pathlib import Path

from afterturn.pipeline.hosts.setup import Setup
from afterturn.pipeline.hosts.shim import shim_text


def _plugin() -> Path:
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser()
    return folder / "opencode" / "plugins" / "afterturn.js"


SETUP = Setup(
    install=lambda command: {_plugin(): shim_text(command, Path(__file__).with_name("shim.js"))},
    uninstall=lambda: {_plugin(): None},
    by_hand=["Restart OpenCode if it is running."],
)
