"""Our hooks in a host's settings file. Everything else in it, and its order, stays as it is."""

import shlex
from pathlib import Path, PurePath
from typing import Any

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.hosts.setup import Files, json_file, read_json

Json = dict[str, Any]


def register(path: Path, command: list[str], timeouts: dict[str, int]) -> Files:
    """Keep exactly one afterturn hook for each event in `timeouts`, and remove ours from all other events."""
    settings = read_json(path)
    before = settings.get("hooks") or {}
    if not isinstance(before, dict) or not all(isinstance(before.get(name, []), list) for name in timeouts):
        raise InvalidInput(f"{path}: `hooks` must map each event to a list; nothing was changed")
    hooks = dict(before)
    for name in [*before, *(name for name in timeouts if name not in before)]:
        if isinstance(groups := before.get(name, []), list):
            hook = {"type": "command", "command": shlex.join(command), "timeout": timeouts.get(name)}
            hooks[name] = _replace_our_hook(groups, hook if name in timeouts else None)
            if groups and not hooks[name]:
                del hooks[name]
    if hooks == before:
        return {}
    settings["hooks"] = hooks
    if not hooks:
        del settings["hooks"]
    return json_file(path, settings) if settings or path.is_symlink() else {path: None}


def _replace_our_hook(groups: list[Any], wanted: Json | None) -> list[Any]:
    """Replace our hook with `wanted`, in place, because Codex identifies a trusted hook by its position."""
    kept = []
    for group in groups:
        listed = group.get("hooks") if isinstance(group, dict) else None
        if not isinstance(listed, list) or not any(map(_is_ours, listed)):
            kept.append(group)
            continue
        hooks = []
        for hook in listed:
            if not _is_ours(hook):
                hooks.append(hook)
            elif wanted:
                hooks.append(wanted)
                wanted = None
        if hooks:
            kept.append({**group, "hooks": hooks})
    return [*kept, {"hooks": [wanted]}] if wanted else kept


def _is_ours(hook: object) -> bool:
    try:
        program, verb, *_ = shlex.split(str(hook.get("command")) if isinstance(hook, dict) else "")
    except ValueError:
        return False
    return PurePath(program).name == "afterturn-hook" and verb in ("claude-code", "codex")
