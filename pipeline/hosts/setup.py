"""Installs and uninstalls hooks and tools. A host's package says which files should change, and how."""

import difflib
import importlib
import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from afterturn.contracts.base import Contract
from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.home.disk import read_file, replace_file
from afterturn.pipeline.hosts import HOSTS
from afterturn.pipeline.store.skills import mirror

Files = dict[Path, str | None]
"""What each file should hold. None: it should not exist."""


@dataclass(frozen=True)
class Setup:
    """A host's install plan. Its functions write nothing, and raise `InvalidInput` for unreadable settings."""

    install: Callable[[list[str]], Files]
    """Given the hook's whole command, such as `[/…/afterturn-hook, pi, --store, acme]`."""
    uninstall: Callable[[], Files]
    by_hand: Sequence[str] = ()
    """What is left for the user to do after installing."""


class Installation(Contract):
    host: str
    changed: list[str]
    diff: str
    by_hand: list[str]


def setup_of(host: str) -> Setup:
    setup: Setup = importlib.import_module(f"afterturn.pipeline.hosts.{HOSTS[host]}.setup").SETUP
    return setup


def is_installed(host: str) -> bool:
    return bool(_differing(setup_of(host).uninstall()))


def hook_command(host: str, store: str | None = None) -> list[str]:
    """The hook's command line, with an absolute path and the home: a host rarely has the shell's environment."""
    beside = Path(sys.executable).with_name("afterturn-hook")
    if not (program := str(beside) if beside.exists() else shutil.which("afterturn-hook")):
        raise InvalidInput("afterturn-hook is not beside this Python or on PATH; install afterturn again")
    home = os.environ.get("AFTERTURN_HOME")
    options = {"--home": home and str(Path(home).expanduser().absolute()), "--store": store}
    return [program, host, *(word for name, value in options.items() if value for word in (name, value))]


def install(host: str, store: str | None = None, *, dry_run: bool = False) -> Installation:
    setup = setup_of(host)
    return _apply(host, setup.install(hook_command(host, store)), list(setup.by_hand), dry_run)


def uninstall(home: Path, host: str, *, dry_run: bool = False) -> Installation:
    result = _apply(host, setup_of(host).uninstall(), [], dry_run)
    return result if dry_run else result.but(changed=result.changed + mirror.withdraw(str(home), host))


def read_text(path: Path) -> str:
    try:
        return (read_file(path) or b"").decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text; nothing was changed") from None


def read_json(path: Path) -> dict[str, Any]:
    """A host's settings. A file that is missing or empty has none."""
    try:
        settings = json.loads(read_text(path).strip() or "{}")
    except json.JSONDecodeError as error:
        raise InvalidInput(f"{path}, line {error.lineno}: {error.msg}; nothing was changed") from None
    if not isinstance(settings, dict):
        raise InvalidInput(f"{path} is not a JSON object; nothing was changed")
    return settings


def json_file(path: Path, settings: dict[str, Any]) -> Files:
    """The change that writes `settings`, in the file's own indentation and line ends. Empty if it has them."""
    if settings == read_json(path):
        return {}
    before = read_text(path)
    indent = found[1] if (found := re.search(r'\n([ \t]+)"', before)) else "  "
    text = json.dumps(settings, indent=indent, ensure_ascii=False) + ("" if before.endswith("}") else "\n")
    return {path: text.replace("\n", "\r\n") if "\r\n" in before else text}


def _differing(files: Files) -> Files:
    return {
        path: text for path, text in files.items() if text != (read_text(path) if path.exists() else None)
    }


def _apply(host: str, wanted: Files, by_hand: list[str], dry_run: bool) -> Installation:
    from afterturn.pipeline.privacy import redact

    files, lines = _differing(wanted), list[str]()
    for path, text in files.items():
        before, after = read_text(path).splitlines(), (text or "").splitlines()
        if before and after:
            lines += difflib.unified_diff(before, after, str(path), str(path), lineterm="", n=0)
        else:
            lines.append(f"{'remove' if text is None else 'create'} {path}")
    for path, text in {} if dry_run else files.items():
        _write(path, text)
    # A host's settings may hold its keys.
    return Installation(host=host, changed=[*map(str, files)], diff=redact("\n".join(lines)), by_hand=by_hand)


def _write(path: Path, text: str | None) -> None:
    if text is None:
        path.unlink()
        if "afterturn" in path.parent.name:
            shutil.rmtree(path.parent / "__pycache__", ignore_errors=True)
            with suppress(OSError):
                path.parent.rmdir()
        return
    target = path.resolve()  # Settings are often links into a repository of dotfiles.
    mode = target.stat().st_mode if target.exists() else None
    target.parent.mkdir(parents=True, exist_ok=True)
    replace_file(target, text.encode(errors="backslashreplace"))  # JSON may hold half of a surrogate pair.
    if mode is not None:
        target.chmod(mode)
