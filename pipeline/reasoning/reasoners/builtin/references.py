"""Whether English words stand alone: what points outside its sentence, and what says nothing particular."""

import re

from afterturn.pipeline.reasoning.language.words import STOP_WORDS
from afterturn.pipeline.reasoning.reasoners.builtin import vocabulary as words
from afterturn.pipeline.reasoning.reasoners.builtin.grammar import Clause, Words, bare

_NOT_POINTING = re.compile(
    r"\bthis (?:past |coming )?(?:morning|afternoon|evening|week|weekend|month|year|quarter"
    r"|sprint|spring|summer"
    r"|autumn|fall|winter|\w+day|project|repo|repository|codebase|team|company)\b|\bthese days\b"
    r"|(?<=[a-z]{3}) that(?= (?:I|we|is|are|was|has|have|\w+ed|[a-z]+s) \w| (?-i:[A-Z]))|\"[^\"]*\"|`[^`]*`",
    re.IGNORECASE,
)
_OF_WHAT_IS_AT_HAND = re.compile(rf"\b(?:for|of|on) the (?:{'|'.join(sorted(words.AT_HAND))})$")
_BARE_ONE = re.compile(
    r"\b(?:one|some|a few|more|any)(?:$|,| (?:in|on|at|for|with|last|I|recently|yesterday)\b)"
)
_NEEDS_A_COMPLEMENT = frozenset("attend come do go make play see take try use visit watch".split())
_HOW_OFTEN = words.ADVERBS | words.RECURRING | frozenset(
    """a an or per each about around that very so too as once twice times one two three four five few several
    couple of much lot day week weekend month year summer winter other anymore on""".split()
)  # fmt: skip
EMPTY = (
    STOP_WORDS
    | words.GUSH
    | words.ABSTRACT
    | words.ADVERBS
    | words.PREPOSITIONS
    | frozenset(
        """new few much many little big huge whole first last next ago week weeks weekend month months year
        years yesterday today tomorrow tonight night morning lately up out back again far yet not couple
        pretty quite ever soon long bunch own different together down away along forward going getting doing
        making trying being having seeing keep make get go take see feel two three one real right""".split()
    )
)


def points_elsewhere(text: str, own_subject: bool = False) -> bool:
    """Whether a pronoun needs another sentence. A third person's clause may refer to its own subject."""
    plain = _NOT_POINTING.sub(" ", text)
    found = words.POINTERS.intersection(
        bare(word) for word in plain.split() if not word.istitle() or plain.startswith(word)
    )
    if own_subject:
        found -= {"his", "her", "its", "their"}
    return bool(found or _BARE_ONE.search(plain))


def substance(phrase: Words) -> list[str]:
    """The words that say something particular."""
    return [word for word in map(bare, phrase) if word and word not in EMPTY and not word.endswith("ly")]


def _near(clause: Clause) -> list[Words]:
    """The subject, and the object of something just done."""
    return [clause.subject, clause.rest[:2]] if clause.aspect == "past" else [clause.subject]


def is_unfit(clause: Clause, text: str) -> bool:
    """Whether it is hedged, is about the listener, or leans on another sentence."""
    lowered = {bare(word) for word in text.split() if word.islower()} | {bare(text.partition(" ")[0])}
    if lowered & words.HEDGES or lowered & words.ADDRESSEE:
        return True
    if any(
        len(part) == 2 and part[0].lower() == "the" and part[1] in words.AT_HAND for part in _near(clause)
    ):
        return True
    # "We go twice a year" leaves out where.
    if (
        clause.base in _NEEDS_A_COMPLEMENT
        and clause.who in ("i", "we")
        and _HOW_OFTEN.issuperset(map(bare, clause.rest))
    ):
        return True
    if clause.who.startswith("the other ") or _OF_WHAT_IS_AT_HAND.search(clause.who):
        return True
    if clause.who.split()[0] in words.POINTERS and not _NOT_POINTING.match(clause.who):
        return True
    return points_elsewhere(
        text, own_subject=clause.who not in ("i", "we") and clause.who not in words.POINTERS
    )
