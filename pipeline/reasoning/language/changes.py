"""How likely a person's sentence is to say that something about them has changed, in English or Chinese.

This does not work out what changed. Recall only uses it to choose which later sentences to show beside an
older one, and the agent's model decides which of them holds. So a false alarm costs a line, and no memory.
"""

import re
from enum import IntEnum

from afterturn.pipeline.reasoning.language.sentences import sentences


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
_LIKELY = re.compile(
    r"\b(?:any ?more|no longer|no more|instead|from now on|going forward|these days|nowadays|after all|used to"
    r"|(?:never ?mind|scratch|forget|ignore|disregard|correction|update)\b(?=[ ,:]*(?:that|what|the|about|my|[,:]|$))"
    r"|(?:switch|chang|mov|relocat|migrat|transferr|swapp|replac|renam|upgrad|downgrad|cancell?|stopp|dropp|ditch"
    r"|resign|retir|graduat|promot|divorc|separat|reschedul|postpon|push|bump|rais|lower|reduc|increas|extend"
    r"|finish|trad|return|clos)ed|switching|changing|moving|dropping|quitting|leaving"
    r"|quit|left|sold|ended|broke up|split up|gave up|given up|got rid|laid off|fired|passed away|died"
    r"|done with|back (?:to|on|in)|turns out|my bad|my mistake|i meant|i was wrong|second thoughts?"
    r"|(?:is|are|'s) (?:off|over|gone)|stop \w+ing)\b"
    r"|^\W*(?:(?:oh|ok|okay|so|btw|fyi|wait|sorry)\W+)*(?:actually|no,|nope|stop)"
    r"|\bnow\W*(?:btw|fyi|tho|though|lol)?\W*(?:$|,)|\b(?:is|are|am|'m|'s|'re|im|i|we|its) now\b|^now (?:i|we|it|my)"
    r"|不再|已经不|现在|改[成为用到了]|换[成了到]|搬[到去家了]|辞职|离职|戒了|取消|卖了|分手|其实|以后",
    re.IGNORECASE,
)
_POSSIBLE = re.compile(
    r"\b(?:now|new|just|finally|already|again|recently|lately|currently|actually|since|today|tonight|yesterday"
    r"|(?:this|last|next) (?:morning|night|week|weekend|month|year|\w+day)|ago|started|starting|joined|got|bought"
    r"|became|turned|decided|went|took|picked|signed|adopted|accepted|done|not|don'?t|can'?t|won'?t)\b"
    r"|刚|最近|今天|昨天|上周|开始|新",
    re.IGNORECASE,
)
_QUESTION = re.compile(
    r"(?:^|,\s*(?:so |and |but )?)(?:(?:can|could|would|will) you|(?:what|how|why|where|when|which|who)(?:'?s)?"
    r"|(?:should|can|could|do|did|am) (?:i|we)|is (?:it|there)|any (?:ideas?|tips?))\b.*",
    re.IGNORECASE | re.DOTALL,
)
_REQUEST = re.compile(
    r"\W*(?:(?:please|pls|now|ok|okay|also|and|just)\W+)*(?:write|give|show|tell|explain|help|make|list|find|suggest"
    r"|recommend|translate|summari[sz]e|draft|create|convert|fix|add|run|check|describe|remind|thanks|thank)\b",
    re.IGNORECASE,
)


def statements_in(text: str) -> list[tuple[str, ChangeHint]]:
    """The sentences that state something, each without a question that it ends in."""
    found = []
    for sentence in sentences(text[:_MOST_CHARACTERS]):
        stated = _QUESTION.sub("", sentence, count=1)
        if not stated.strip() or stated.rstrip().endswith(("?", "？")):
            continue
        plain = stated.replace("’", "'")
        if _LIKELY.search(plain):
            found.append((stated, ChangeHint.POSSIBLE if _REQUEST.match(plain) else ChangeHint.LIKELY))
        elif not _REQUEST.match(plain):
            found.append((stated, ChangeHint.POSSIBLE if _POSSIBLE.search(plain) else ChangeHint.STATEMENT))
    return found


def change_in(text: str) -> ChangeHint:
    return max((change for _, change in statements_in(text)), default=ChangeHint.NONE)
