"""The short form in which events' keys are printed, and reading it back."""

import re

_SHOWN_DIGITS = 12
_PREFIX = re.compile("[0-9a-f]{6,64}")
"""Fewer than six digits would fit too many ids, and a slip could name the wrong one."""


def short_id(full: str) -> str:
    return full[:_SHOWN_DIGITS]


def id_prefix(typed: str) -> str | None:
    """What was typed as the start of a hexadecimal id, or None if it cannot be one."""
    start = typed.strip().lower()
    return start if _PREFIX.fullmatch(start) else None
