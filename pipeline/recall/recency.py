"""Reordering results so that, of two that give one thing different values, the newer comes first."""

from dataclasses import dataclass
from functools import cached_property

from afterturn.contracts.results import Item
from afterturn.pipeline.reasoning.language.words import has_cjk, words
from afterturn.pipeline.recall.channels import Hit

_COMPARED = 24
"""Only so many of the best results are compared, since every pair is."""
_COMPARED_CHARACTERS = 300


@dataclass
class Found:
    item: Item
    hit: Hit
    said: tuple[float, int]
    """When, and then in what order it arrived."""
    topic: tuple[str, str] | None = None
    beside: bool = False
    """It is the rest of a message whose memory is shown, and takes no place of its own."""

    @cached_property
    def wording(self) -> list[str]:
        text = self.item.text[:_COMPARED_CHARACTERS]
        return words(text) if has_cjk(text) else [word.strip(".,!") for word in text.lower().split()]


def newer_first(ranked: list[Found]) -> list[Found]:
    """Move newer statements up, except past an older one that matches words of the question which they lack."""
    head = ranked[:_COMPARED]
    for n in range(len(head)):
        for later in range(n + 1, len(head)):
            old, new = head[n], head[later]
            if old.beside or new.beside:
                continue
            if new.said <= old.said or old.hit.terms & ~new.hit.terms or new.item.history or old.item.history:
                continue
            if (old.topic and old.topic == new.topic) or _same_but_for_one_part(old.wording, new.wording):
                channels = new.item.channels | {"newer": old.item.score - new.item.score}
                new.item = new.item.but(score=old.item.score, channels=channels)
                head.insert(n, head.pop(later))
    return head + ranked[_COMPARED:]


def _same_but_for_one_part(one: list[str], other: list[str]) -> bool:
    """Whether two sentences are the same except for one run of words."""
    if not (one and other) or (one[0] != other[0] and one[-1] != other[-1]):
        return False
    shared = _common_prefix(one, other) + _common_prefix(one[::-1], other[::-1])
    return shared >= 2 and 2 * shared >= min(len(one), len(other))


def _common_prefix(one: list[str], other: list[str]) -> int:
    """How many words two sentences have in common at their start."""
    length = min(len(one), len(other))
    return next((n for n in range(length) if one[n] != other[n]), length)
