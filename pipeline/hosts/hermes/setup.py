"""Hermes's plugin folder, and its two entries in `config.yaml`. Other settings and comments are kept."""

import io
import os
from pathlib import Path
from pprint import pformat
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.util import load_yaml_guess_indent

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.home.yaml_errors import reporting_yaml_errors
from afterturn.pipeline.hosts import tools
from afterturn.pipeline.hosts.setup import Files, Setup, read_text

_NAME = "afterturn"
_SKILLS = "${AFTERTURN_HERMES_SKILLS}"
"""The plugin sets this variable to its store's folder, so that each running Hermes can have another."""
_MANIFEST = f"name: {_NAME}\ndescription: Recall before a turn, and learning after it.\nkind: standalone\n"


def _state() -> Path:
    return Path(os.environ.get("HERMES_HOME") or "~/.hermes").expanduser()


def _install(command: list[str]) -> Files:
    shim = read_text(Path(__file__).with_name("shim.py.txt"))
    shim = shim.replace("__TOOLS__", pformat(tools.definitions(), sort_dicts=False, width=110))
    shim = shim.replace("__COMMAND__", repr(command))
    folder = _state() / "plugins" / _NAME
    return {folder / "__init__.py": shim, folder / "plugin.yaml": _MANIFEST, **_config(enabled=True)}


def _uninstall() -> Files:
    folder = _state() / "plugins" / _NAME
    return {folder / "__init__.py": None, folder / "plugin.yaml": None, **_config(enabled=False)}


def _config(*, enabled: bool) -> Files:
    path, yaml = _state() / "config.yaml", YAML()
    text = read_text(path)
    yaml.preserve_quotes, yaml.width = True, 1 << 20
    with reporting_yaml_errors(str(path), advice="nothing was changed"):
        settings, indent, offset = load_yaml_guess_indent(text, yaml=yaml)
    # The loader keeps no comments of a file that holds nothing else.
    head, settings = (text and text.rstrip() + "\n", {}) if settings is None else ("", settings)
    plugins = (settings.get("plugins") or {}) if isinstance(settings, dict) else None
    if not isinstance(plugins, dict) or not isinstance(names := plugins.get("enabled") or [], list):
        raise InvalidInput(f"{path}: plugins.enabled must be a list; nothing was changed")
    if enabled and _NAME in (plugins.get("disabled") or []):
        raise InvalidInput(f"{path} has {_NAME} in plugins.disabled; take it out first")
    skills = settings.get("skills") or {}
    if not isinstance(skills, dict) or not isinstance(
        folders := skills.get("external_dirs") or [], list | str
    ):
        raise InvalidInput(f"{path}: skills.external_dirs must be a list; nothing was changed")
    folders = [folders] if isinstance(folders, str) else folders
    if (_NAME in names) == (_SKILLS in folders) == enabled:
        return {}
    if _set_membership(folders, _SKILLS, enabled):
        skills["external_dirs"], settings["skills"] = folders, skills
        if not folders:
            del skills["external_dirs"]
        if not skills:
            del settings["skills"]
    if _set_membership(names, _NAME, enabled):
        plugins["enabled"], settings["plugins"] = names, plugins
    if offset is not None:
        yaml.indent(sequence=indent, offset=offset)
    written = io.StringIO()
    yaml.dump(settings, written)
    return {path: head + written.getvalue()}


def _set_membership(items: list[Any], item: str, is_member: bool) -> bool:
    """Returns whether the list changed."""
    if (item in items) == is_member:
        return False
    if is_member:
        # Not last, where it would take over the comment that follows the list.
        items.insert(0, item)
    else:
        items.remove(item)
    return True


SETUP = Setup(
    install=_install,
    uninstall=_uninstall,
    by_hand=["Restart Hermes, and its gateway if one runs."],
)
