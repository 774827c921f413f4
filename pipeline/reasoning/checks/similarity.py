"""When a sentence has a claim's word in another shape: a synonym, a derivation, a compound or a slip."""

import re
from functools import lru_cache

from afterturn.pipeline.reasoning.checks.passages import Sentence
from afterturn.pipeline.reasoning.checks.terms import Term, key_of, same_name, synonyms

_LONG = 7
"""Shorter words that differ by a letter are mostly different words."""
_SUFFIX = re.compile(
    r"[a-z]?(?:[aeiy]?|[eo]r|is[tm]|ian|an|ship|hood|ful|less|ment|ion|at|iv|al|ic|ous|th|es[et]|li|ish|ing|enc)"
)


def resembles(term: Term, sentence: Sentence) -> bool:
    if not synonyms(term.key).isdisjoint(sentence.keys):
        return True
    if term.word[:3] not in sentence.openings or not term.word.isalpha():
        return False
    said = sentence.terms
    return any(
        _akin(term.word, other.word)
        or (place + 1 < len(said) and _is_compound(term, other.word, said[place + 1].word))
        for place, other in enumerate(said)
        if other.word[:3] == term.word[:3]
    )


def renames(name: str, initials: str, sentence: Sentence) -> bool:
    """Whether it has a name as a nickname, spelt out, or abbreviated. `initials` are the claim's capitals."""
    capitals = [
        sentence.text[term.start : term.end]
        for term in sentence.terms
        if sentence.text[term.start].isupper() and term.weight
    ]
    if name.isupper():
        return len(name) > 1 and name in "".join(word[0] for word in capitals)
    return any(
        len(word) > 1 and name[0] in word and word.lower() in initials
        if word.isupper()
        else word.istitle() and name.istitle() and same_name(word.lower(), name.lower())
        for word in capitals
    )


def _is_compound(term: Term, first: str, second: str) -> bool:
    return term.word.startswith(first) and key_of(first + second) == term.key


@lru_cache(maxsize=10_000)
def _akin(word: str, other: str) -> bool:
    """ "Painter" is made from "paint", and "raspbery" is a slip; "JavaScript" is neither, of "Java"."""
    short, long = sorted((key_of(word), key_of(other)), key=len)
    root = short.rstrip("aeiy") if len(short) > 4 else short
    if len(short) >= 4 and long.startswith(root) and _SUFFIX.fullmatch(long, len(root)):
        return True
    short, long = sorted((word.removesuffix("s"), other.removesuffix("s")), key=len)
    return len(short) >= _LONG and (
        sorted(short) == sorted(long) or any(long[:i] + long[i + 1 :] == short for i in range(len(long) - 1))
    )
