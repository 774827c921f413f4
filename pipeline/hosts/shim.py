"""The one JavaScript file that Pi or OpenCode loads: the hook's command, how to call it, and the host's own part."""

import json
from pathlib import Path


def shim_text(command: list[str], own_part: Path) -> str:
    head = f"// Written by `afterturn install`, which overwrites edits.\nconst COMMAND = {json.dumps(command)};\n"
    parts = (Path(__file__).with_name("call.js"), own_part)
    return "\n".join([head, *(part.read_text(encoding="utf-8") for part in parts)])
