"""How a memory inherits tags, metadata and an expiry: from its messages, and from memories merged into it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from afterturn.contracts.annotations import Annotations
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence, Memory
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.filters import comparable_value
from afterturn.pipeline.store.layout import MessageKey, message_key
from afterturn.pipeline.store.topics import wording


def derived_from(parts: Sequence[Annotations]) -> dict[str, Any]:
    """The fields of a statement that needs all these parts, given oldest first. It expires with the first to."""
    return _combined(parts) | {"expires": min((part.expires for part in parts if part.expires), default=None)}


def repeated_in(copies: Sequence[Annotations]) -> dict[str, Any]:
    """The fields of a statement that each of these makes in full. It lasts as long as any of them."""
    ends = [copy.expires for copy in copies if copy.expires]
    return _combined(copies) | {"expires": max(ends) if len(ends) == len(copies) else None}


def inherited_without(
    catalog: Catalog,
    memory: Memory,
    kept: Sequence[Evidence],
    waiting: Mapping[MessageKey, Source] | None = None,
) -> dict[str, Any]:
    """The fields of a memory that is left with `kept`: without what only its other messages gave it.

    `waiting` are messages that the index may lack.
    """

    def messages(evidence: Iterable[Evidence]) -> list[Source]:
        keys = map(message_key, evidence)
        return [found for key in keys if (found := (waiting or {}).get(key) or catalog.source(*key))]

    ends = [cited.expires for cited in kept if cited.expires]
    expires = memory.expires
    # A file that a person wrote stands without its evidence.
    if ends and len(ends) == len(kept) and memory.origin != "written":
        expires = min(filter(None, [expires, max(ends)]))
    if not (memory.tags or memory.metadata):
        return {"expires": expires}
    staying = _combined(messages(kept))
    leaving = _combined(messages(cited for cited in memory.sources if cited not in kept))
    return {
        "tags": [tag for tag in memory.tags if tag in staying["tags"] or tag not in leaving["tags"]],
        "metadata": {
            key: value
            for key, value in memory.metadata.items()
            if staying["metadata"].get(key) == value or leaving["metadata"].get(key) != value
        },
        "expires": expires,
    }


def may_absorb(held: Memory, repeat: Memory) -> bool:
    """Whether one memory can stand for both, with no filter losing it and no words outliving their expiry."""
    if metadata_conflicts(held, repeat):
        return False
    if held.expires is None:
        return True
    if repeat.valid_from and held.has_expired(repeat.valid_from):
        return False
    # In other words, `held` may have details that the repetition lacks.
    is_outlasted = repeat.expires is None or repeat.expires > held.expires
    return not is_outlasted or wording(held.text) == wording(repeat.text)


def metadata_conflicts(one: Annotations, other: Annotations) -> bool:
    both = one.metadata.keys() & other.metadata.keys()
    return any(comparable_value(one.metadata[key]) != comparable_value(other.metadata[key]) for key in both)


def _combined(parts: Sequence[Annotations]) -> dict[str, Any]:
    return {
        "tags": list(dict.fromkeys(tag for part in parts for tag in part.tags)),
        "metadata": {key: value for part in parts for key, value in part.metadata.items()},
    }
