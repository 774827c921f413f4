"""Where state lives, and which names a store may have. Standard library only: the hook imports this."""

import os
import sys

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.limits import STORE_NAME_CHARACTERS
from afterturn.pipeline.home.disk import sync

_NAME_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyz0123456789._-")


SHADOW = "@shadow"
"""Suffix of the temporary store that a rebuild writes to. `store_name` rejects `@`, so it cannot collide."""


HOOK_ACTIVITY_FILE = "wanted"
"""A file in `run/` that hooks touch. A pipeline that they started stops when it has been idle too long."""


def find_home() -> str:
    """`AFTERTURN_HOME`, else the platform's data folder."""
    if chosen := os.environ.get("AFTERTURN_HOME"):
        return os.path.abspath(os.path.expanduser(chosen))
    if sys.platform == "darwin":
        return os.path.expanduser("~/Library/Application Support/afterturn")
    return os.path.join(os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share"), "afterturn")


def make_folder(home: str | os.PathLike[str], name: str) -> str:
    """Create the home and a folder in it, readable only by their owner, and return the folder's path."""
    path = os.path.join(home, name)
    if not os.path.isdir(path):
        try:
            missing = _missing_folders(os.path.abspath(path))
            os.makedirs(home, 0o700, exist_ok=True)
            os.makedirs(path, 0o700, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            raise InvalidInput(f"a file is in the way of the folder {path}; check AFTERTURN_HOME") from None
        for folder in missing:  # Or a power cut could take the folder away, with the synced files in it.
            sync(os.path.dirname(folder))
    return path


def _missing_folders(path: str) -> list[str]:
    return [] if os.path.exists(path) else [*_missing_folders(os.path.dirname(path)), path]


def store_name(name: object) -> str:
    """Validate a store name and return it in lower case. A valid name cannot escape the stores' folder."""
    folded = name.lower() if isinstance(name, str) and name.isascii() else ""
    if not 0 < len(folded) <= STORE_NAME_CHARACTERS or folded[0] == "." or set(folded) - _NAME_CHARACTERS:
        raise InvalidInput(
            f"a store name is 1 to {STORE_NAME_CHARACTERS} of a-z 0-9 . _ - and does not start with a dot"
        )
    return folded


def file_settings(home: str | os.PathLike[str]) -> dict[str, object]:
    """What `afterturn.toml` sets. A key may be spelled like its variable: `AFTERTURN_STORE` is `store`."""
    path = os.path.join(home, "afterturn.toml")
    if not os.path.exists(path):
        return {}
    import tomllib

    try:
        with open(path, encoding="utf-8-sig") as file:
            table = tomllib.loads(file.read())
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, OSError) as error:
        raise InvalidInput(f"{path} cannot be read: {error}") from None
    # An empty value is unset, as an empty variable is.
    return {
        key.lower().replace("-", "_").removeprefix("afterturn_"): value
        for key, value in table.items()
        if value != ""
    }


def setting(home: str, name: str) -> str | None:
    """Read one setting without importing pydantic, which is too slow for the hook."""
    value = os.environ.get(f"AFTERTURN_{name.upper()}") or file_settings(home).get(name)
    return None if value is None else str(value)
