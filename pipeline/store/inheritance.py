"""How a memory inherits tags, metadata and an expiry: from its messages, and from memories merged into it."""

from collections.abc import Sequence
from typing import Any

from afterturn.contracts.annotations import Annotations


def derived_from(parts: Sequence[Annotations]) -> dict[str, Any]:
    """The fields of a statement that needs all these parts, given oldest first. It expires with the first to."""
    return _combined(parts) | {"expires": min((part.expires for part in parts if part.expires), default=None)}


def repeated_in(copies: Sequence[Annotations]) -> dict[str, Any]:
    """The fields of a statement that each of these makes in full. It lasts as long as any of them."""
    ends = [copy.expires for copy in copies if copy.expires]
    return _combined(copies) | {"expires": max(ends) if len(ends) == len(copies) else None}


def _combined(parts: Sequence[Annotations]) -> dict[str, Any]:
    return {
        "tags": list(dict.fromkeys(tag for part in parts for tag in part.tags)),
        "metadata": {key: value for part in parts for key, value in part.metadata.items()},
    }
