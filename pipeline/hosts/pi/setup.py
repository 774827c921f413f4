"""Pi loads whatever is in its folder of extensions, so none of the user's settings is touched."""

import os
from pathlib import Path

from afterturn.pipeline.hosts.setup import Setup
from afterturn.pipeline.hosts.shim import shim_text


def _extension() -> Path:
    folder = Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser()
    return folder / "extensions" / "afterturn.js"


SETUP = Setup(
    install=lambda command: {_extension(): shim_text(command, Path(__file__).with_name("shim.js"))},
    uninstall=lambda: {_extension(): None},
    by_hand=["In a Pi that is running, type /reload."],
)
