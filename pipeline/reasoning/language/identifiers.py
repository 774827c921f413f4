"""Names from code as search terms: camelCase, snake_case, dotted names and paths."""

import re
from functools import lru_cache

from afterturn.pipeline.reasoning.language.words import content_stems, stem

_JOINT = re.compile(r"[A-Z_./\\](?<=[A-Za-z0-9_].)(?=[A-Za-z0-9_])")
"""Where two parts may meet. It starts with a set of characters, which `re` scans prose for quickly."""
_PATH = re.compile(r"[A-Za-z0-9_./\\-]+")
_NESTED_NAMES = (re.compile(r"[^/\\]+"), re.compile(r"[^/\\.]+"), re.compile(r"\w+"))
"""Within a path: a file's or folder's name, that name without extensions, and an identifier."""
_PIECE = re.compile(r"[A-Za-z0-9]+")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
"""Splits parseHTTPResponse in three, and leaves URLs whole."""
_LONGEST_NAME = 200
"""Characters. Anything longer is encoded data, whose parts mean nothing."""


def identifier_terms(text: str) -> tuple[list[str], list[str]]:
    """The stems that splitting at punctuation misses: the parts of camelCase names, and whole names.

    A whole name is written without separators, so `shipping_cost` and `shippingCost` are one term.
    """
    parts: dict[str, None] = {}
    wholes: dict[str, None] = {}
    end = 0
    while joint := _JOINT.search(text, end):
        start = max(end, text.rfind(" ", end, joint.start()))
        space = text.find(" ", joint.end())
        end = len(text) if space < 0 else space
        for path in _PATH.findall(text, start, end):
            if len(path) <= _LONGEST_NAME:
                own_parts, own_wholes = _terms_of(path)
                parts |= own_parts
                wholes |= own_wholes
    return [*parts], [*wholes]


@lru_cache(maxsize=20_000)
def _terms_of(path: str) -> tuple[dict[str, None], dict[str, None]]:
    parts, wholes = [], []
    for piece in _PIECE.findall(path):
        if len(humps := _HUMP.split(piece)) > 1:
            parts += [part for part in content_stems(" ".join(humps)) if len(part) > 1]
    for name in [path, *(name for pattern in _NESTED_NAMES for name in pattern.findall(path))]:
        pieces = _PIECE.findall(name)
        # Prose has joints too: "e.g.", "and/or", "3.5".
        meaningful = any(len(word) > 1 and not word.isdigit() for word in content_stems(name))
        if len(pieces) > 1 and meaningful and _JOINT.search(name):
            wholes.append(stem("".join(pieces).lower()))
    return dict.fromkeys(parts), dict.fromkeys(wholes)
