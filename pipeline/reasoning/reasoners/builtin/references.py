"""Checks that an English clause can be understood without the sentences around it."""

import re

from afterturn.pipeline.reasoning.language.words import STOP_WORDS
from afterturn.pipeline.reasoning.reasoners.builtin import vocabulary as words
from afterturn.pipeline.reasoning.reasoners.builtin.grammar import Clause, Words, bare

_SELF_CONTAINED = re.compile(
    r"\bthis (?:past |coming )?(?:morning|afternoon|evening|week|weekend|month|year|quarter|sprint|spring"
    r"|summer|autumn|fall|winter|\w+day|project|repo|repository|codebase|team|company)\b|\bthese days\b"
    r"|(?<=[a-z]{3}) that(?= (?:I|we|is|are|was|has|have|\w+ed|[a-z]+s) \w| (?-i:[A-Z]))|\"[^\"]*\"|`[^`]*`",
    re.IGNORECASE,
)
"""Uses of "this" and "that" which need no earlier sentence: a time, the project, a relative clause, a quote."""
_ELLIPSIS = re.compile(
    r"\b(?:one|some|a few|more|any)(?:$|,| (?:in|on|at|for|with|last|I|yesterday)\b)"
    r"|\b(?:day|week|weekend|month)s? (?:later|earlier)\b"
)
"""Wordings that leave out something said earlier: "I bought one", "two days later"."""
_EMPTY_WORDS = (
    STOP_WORDS
    | words.SENTIMENT
    | words.ABSTRACT
    | words.ADVERBS
    | words.PREPOSITIONS
    | frozenset(
        """new few much many little big whole first last next ago week weeks weekend month months year years
        yesterday today tomorrow tonight night morning up out back again yet not couple ever soon long own
        together down away every twice going getting doing keep make get go take see two three one""".split()
    )
)


def points_elsewhere(text: str, own_subject: bool = False) -> bool:
    """Whether a pronoun refers to another sentence. With `own_subject`, "his" or "its" may mean the subject."""
    plain = _SELF_CONTAINED.sub(" ", text)
    # A capitalised word inside a sentence is part of a name.
    found = words.REFERRING_WORDS.intersection(
        bare(word) for word in plain.split() if not word.istitle() or plain.startswith(word)
    )
    if own_subject:
        found -= {"his", "her", "its", "their"}
    return bool(found or _ELLIPSIS.search(plain))


def content_words(phrase: Words) -> list[str]:
    """The words of a phrase that say something specific."""
    return [
        word for word in map(bare, phrase) if word and word not in _EMPTY_WORDS and not word.endswith("ly")
    ]


def stands_alone(clause: Clause, text: str) -> bool:
    """False if the clause is hedged, is about the listener, or refers to something said earlier."""
    lowered = {bare(word) for word in text.split() if word.islower()} | {bare(text.partition(" ")[0])}
    if lowered & (words.HEDGES | words.ADDRESSEE):
        return False
    phrases = [clause.who, " ".join(clause.rest[:2])] if clause.aspect == "past" else [clause.who]
    if clause.who.startswith("the other ") or any(
        one.removeprefix("the ") in words.GENERIC_NOUNS for one in phrases
    ):
        return False
    if clause.who.split()[0] in words.REFERRING_WORDS and not _SELF_CONTAINED.match(clause.who):
        return False
    return not points_elsewhere(text, own_subject=clause.who not in ("i", "we"))
