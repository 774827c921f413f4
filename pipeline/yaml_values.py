"""YAML that people type. Every scalar stays a string: `no` and `12:30` are text."""

from typing import Any

from ruamel.yaml import YAML

from afterturn.contracts.limits import JSON_DEPTH

_ALIASED_CHARACTERS = 256 << 10


class Overgrown(ValueError):
    """Aliases let a few lines stand for gigabytes, which whoever walks the value would have to hold."""


def load_yaml(text: str | bytes) -> Any:
    """Raises one of `NOT_YAML`."""
    loaded = YAML(typ="base").load(text)
    room, pending = 2 * len(text) + _ALIASED_CHARACTERS, [(loaded, 1)]
    while pending:
        value, depth = pending.pop()
        room -= 1 + (len(value) if isinstance(value, str) else 0)
        if room < 0:
            raise Overgrown(f"its aliases repeat more than {_ALIASED_CHARACTERS >> 10} kB")
        if isinstance(value, dict | list | tuple):
            if depth > JSON_DEPTH:
                raise Overgrown(f"it is past the limit of {JSON_DEPTH} levels deep")
            inner = [*value, *value.values()] if isinstance(value, dict) else value
            pending += [(item, depth + 1) for item in inner]
    return loaded
