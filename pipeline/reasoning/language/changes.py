"""How likely a person's sentence is to say that something about them has changed, in English or Chinese.

This does not work out what changed. Recall only uses it to choose which later sentences to show beside an
older one, and the agent's model decides which of them holds. So a false alarm costs a line, and no memory.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

from afterturn.pipeline.reasoning.language.sentences import sentences
from afterturn.pipeline.reasoning.language.verbs import is_form


class ChangeHint(IntEnum):
    NONE = 0
    """A question, a one-off request, or text that is not prose."""
    STATEMENT = 1
    """It states something, and may or may not replace an earlier statement."""
    POSSIBLE = 2
    """It reports something new or recent."""
    LIKELY = 3
    """It says that something ended, was replaced or was wrong."""


_MOST_CHARACTERS = 2_000
"""People mention a change near the start of a message. The rest of a long one is usually pasted."""
# `_CHANGE` and `_SIGNS` read text in lower case: with IGNORECASE, their lists of words are searched far slower.
_CHANGE = re.compile(
    r"\b(?:any ?more|no longer|no more|instead|from (?:now|here) on|going forward|these days|nowadays|after all"
    r"|never ?mind|nvm|scratch that|forget (?:that|what|the|about)|correction|update:"
    r"|(?:switch|chang|mov|relocat|migrat|transferr|swapp|replac|renam|upgrad|downgrad|cancell?|stopp|dropp|ditch"
    r"|resign|retir|graduat|promot|divorc|separat|reschedul|postpon|push|bump|rais|lower|reduc|increas|extend"
    r"|finish|trad|return|clos|delet|remov)ed|switching|changing|moving|dropping|quitting|leaving"
    r"|quit|sold|ended|broke up|split up|g[ai]ven? up|got rid|laid off|fired|passed away|died"
    r"|done with|turns out|my bad|my mistake|i meant|i was wrong|second thoughts?|stop \w+ing|(?:stop|enough) with"
    r"|(?:is|are|am|'m|'s|'re|im|i|we|its) now)\b"
    r"|^(?:\W*(?:(?:oh|ok|okay|so|btw|fyi|sorry)\W+)*(?:actually|wait|no,|nope|stop)|now (?:i|we|it|my)\b)"
    r"| now(?<=\w now)\W*(?:btw|fyi|tho|though|lol)?\W*(?:$|,)"
    r"|不再|已经|现在|改[成为用到了]|换[成了到]|搬[到去家了]|辞职|离职|戒了|取消|卖了|分手|其实|以后|不\w{1,8}了"
)
"""Words that say so outright."""
_SIGNS = [
    re.compile(sign)
    for sign in (
        r"\b(?:now|new|first|finally|already|again|back|since|start\w*|recently|lately|currently|actually|btw|fyi)\b|刚|新",
        r"\b(?:today|tonight|tomorrow|yesterday|ago"
        r"|(?:this|last|next|on|from|over the) (?:\w*day|week\w*|month|year|morning|night))\b"
        r"|最近|今天|昨天|上周",
        r"\b(?:not|no|never|without|off|over|gone|done|too|but|rather|\w+n'?t(?<![ae]nt)(?<!int)(?<!unt))\b|了",
        r"^(?:use|make it|do|go with|keep|send|call me)\b|, (?:\w+ )?(?:use|make it|do|go with|keep|send|call me)\b",
    )
]
"""Weaker signs: something new, a recent day, a denial, and another instruction. A past tense is a fifth."""
_ASKING = (
    r"(?:so |and |but |anyway )?(?:(?:can|could|would|will) (?:you|u)|(?:what|how|why|where|which|who)(?:'?s)?"
    r"|(?:should|can|could|do|did|am) (?:i|we)|is (?:it|there|the|that)|does|any (?:ideas?|tips?))\b"
)
_QUESTION = re.compile(rf"(?:^|,\s*){_ASKING}.*|(?:^|,)[^,]*(?<![?？])[?？]\s*$", re.IGNORECASE | re.DOTALL)
"""The last clause of a sentence, if it asks something. People often leave out the question mark."""
_REQUEST = re.compile(
    r"\W*(?:(?:please|pls|now|ok|okay|also|and|just)\W+)*(?:write|give|show|tell|explain|help|make(?! it)"
    r"|list|find|suggest|do (?:the|it|that)|recommend|translate"
    r"|summari[sz]e|draft|create|convert|fix|add|run|check|describe|remind|thanks|thank)\b"
    r"(?!.*\b(?:always|never|every)\b)",
    re.IGNORECASE,
)
_ABOUT_THE_SPEAKER = re.compile(r"\b(?:i|im|ive|me|my)\b|我", re.IGNORECASE)
_NAME_OR_NUMBER = re.compile(r"[a-z,] [A-Z][a-z]|\d")
_WORD = re.compile(r"[a-z]+")


def statements_in(text: str) -> list[tuple[str, ChangeHint]]:
    """The sentences that state something, each without a question that it ends in."""
    stated = (_QUESTION.sub("", sentence, count=1).strip() for sentence in sentences(text[:_MOST_CHARACTERS]))
    return [
        (sentence, hint) for sentence in stated if sentence and (hint := _hint(sentence.replace("’", "'")))
    ]


def change_in(text: str) -> ChangeHint:
    return max((hint for _, hint in statements_in(text)), default=ChangeHint.NONE)


@lru_cache(maxsize=512)
def strength(text: str) -> int:
    """Orders reports of a change. It is higher for more signs, for one about the speaker, and for a new name."""
    plain = text.replace("’", "'")
    outright = 2 * bool(_CHANGE.search(plain.lower()))
    return (
        outright
        + sum(_signs(plain.lower()))
        + bool(_ABOUT_THE_SPEAKER.search(plain))
        + bool(_NAME_OR_NUMBER.search(plain))
    )


def _signs(lowered: str) -> Iterator[bool]:
    """For each kind of weaker sign of a change, whether the text has it."""
    for sign in _SIGNS:
        yield sign.search(lowered) is not None
    yield any(is_form(word, "past") for word in _WORD.findall(lowered))


def _hint(sentence: str) -> ChangeHint:
    lowered, is_request = sentence.lower(), _REQUEST.match(sentence) is not None
    if _CHANGE.search(lowered):
        return ChangeHint.POSSIBLE if is_request else ChangeHint.LIKELY
    if is_request:
        return ChangeHint.POSSIBLE if sum(_signs(lowered)) > 2 else ChangeHint.NONE
    return ChangeHint.POSSIBLE if any(_signs(lowered)) else ChangeHint.STATEMENT
