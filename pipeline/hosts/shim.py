"""The one JavaScript file that Pi or OpenCode loads: the hook's command, the tools, and the host's own part."""

import json
from pathlib import Path

from afterturn.pipeline.hosts import tools


def shim_text(command: list[str], own_part: Path) -> str:
    head = (
        "// Written by `afterturn install`, which overwrites edits.\n"
        f"const COMMAND = {json.dumps(command)};\nconst TOOLS = {json.dumps(tools.definitions(), indent=2)};\n"
    )
    parts = (Path(__file__).with_name("call.js"), own_part)
    return "\n".join([head, *(part.read_text(encoding="utf-8") for part in parts)])
