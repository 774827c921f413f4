"""Recognises feedback by its wording, in the first sentences of a user's own words."""

import re
from dataclasses import dataclass
from itertools import islice

from afterturn.contracts.candidates import Candidate
from afterturn.contracts.events import Source
from afterturn.contracts.limits import MEMORY_CHARACTERS
from afterturn.pipeline.reasoning.language.pasted import pasted_spans
from afterturn.pipeline.reasoning.language.sentences import SENTENCE_CHARACTERS, sentences

_MAX_SENTENCES = 12
"""Feedback comes early in a message, and a long one must not be slow to check."""
_FLAGS = re.VERBOSE | re.IGNORECASE

_THAT = r"(?:(?:that|this|it)(?:\ one|\ memory|\ info\w*)?(?:'?s|\ is|\ was)?\ )"
_STALE = r"""(?:outdated|out\ of\ date|obsolete|stale|(?:has\ )?changed|no\ longer\ (?:true|the\ case
    |valid|correct|right|accurate|relevant|applies|holds|needed)|(?:not|isn't|doesn't|does\ not)
    \ (?:true|the\ case|valid|correct|right|accurate|relevant|apply|hold)\ any\ ?more)"""
_WRONG = (
    r"(?:wrong|incorrect|false|untrue|a\ mistake|(?:not|isn't)\ (?:quite\ )?(?:true|right|correct|accurate))"
)
_END = r"(?:\ ?[,.:;!—–-]+\ ?|$)"
_OPENING = re.compile(
    rf"""(?P<stale>{_THAT}?{_STALE}(?:\ now)?{_END}|not\ any\ ?more{_END}
        |[这那]?[个条]?(?:已经)?(?:过时|不适用|不是这样|变)了[，。！,]?)
    |(?P<wrong>(?:{_THAT}?{_WRONG}|you(?:'re|\ are|\ got\ (?:it|that)|\ have\ (?:it|that))\ (?:wrong|mistaken)){_END}
        |[这那]?[个条]?(?:不对|你?[记搞弄说]?错了)(?:[，。！,：]|$))
    |(?P<right>(?:{_THAT}?(?:exactly\ |still\ |absolutely\ )?(?:right|correct|true|accurate)
        |exactly|confirmed|you(?:'re|\ are)\ right
        |(?:always\ do|keep\ doing)\ (?:that|this|it)(?:\ that\ way)?){_END}
        |(?:没错|对的?|是的|正确|就是这样|以后都这样做?)(?:[，。！,]|$))
    |(?P<told>(?:how\ many\ times\ (?:do\ I\ have\ to|must\ I)\ (?:tell\ you|say\ (?:it|this))
        |(?:as\ |like\ )?I(?:'ve|\ have)?\ (?:already\ |just\ )?(?:told\ you|asked\ you|keep\ telling\ you|said)
        |for\ the\ last\ time)(?:\ (?:before|already|twice))?[,:]?\ (?:that\ |to\ )?
        |我?(?:都|已经|不是)?(?:跟你|和你)?(?:说过|告诉过你|说了)(?:多少次|很多次)?了?[，,：]?)
    |(?P<corrects>(?:no|nope|nah|correction|update|oops)[,.:!—–-]+\ ?
        |no\ (?=it|that|we\b|I\b)|(?:actually|I\ meant)[,:]?[ ]
        |(?:不|更正|纠正一下|更正一下)[，,：:]|其实)
    |(?:yes|yep|yeah|ok|okay|sorry|wait|hmm|ugh|oh|well|fyi|btw|thanks|please|pls|and|but|also|can\ you|could\ you)
        (?:[,.:!—–-]+\ ?|\ |$)|[请嗯][，,]?""",
    _FLAGS,
)
_REMEMBERED = r"""(?:(?:what|everything|anything)\ (?:I|we|you)\ (?:said|told\ you|mentioned|know|remember)
    |(?:the|that|this|your)\ memory)(?:\ earlier|\ before)?(?:\ (?:about|on|of|that|regarding))?"""
FORGET = re.compile(
    rf"""(?:forget|delete|remove|erase|disregard|drop|scratch)\ {_REMEMBERED}(?!\ (?:leak|limit|cache))(?P<a>\ .+|)
    |(?:forget|stop\ remembering|(?:don't|do\ not)\ remember)\ (?:that\ |about\ |where\ )?(?P<b>(?:I|we|my|our)\b.+)
    |(?:delete|remove|erase)\ (?P<c>.+)\ from\ (?:your\ )?memory
    |(?:忘掉|忘记(?!了)|别记着?)(?P<d>.*)|把(?P<e>.+)忘[了掉].?|(?:删除|删掉)(?P<f>.*)的?记忆""",
    _FLAGS,
)
REMOVE = re.compile(
    r"(?:forget|delete|remove|erase|drop|scratch|get\ rid\ of)(?P<a>\ .+|)"
    r"|(?:删除|删掉)(?P<b>.*)|把(?P<c>.+)删[了掉除].?",
    _FLAGS,
)
"""These mean a memory only in explicit feedback. In a conversation they are about the agent's work."""
ENDED = re.compile(
    rf"""(?P<a>.+?)\ (?:(?:is|are|was)\ )?(?:now\ )?{_STALE}(?:\ now)?
    |(?P<b>.+?)\ (?:no\ longer|(?:(?:do|does|is|are)n'?t|do\ not|does\ not|not)(?=.*\ any\ ?more$))\ (?P<c>.+)
    |(?P<d>(?:I|we)(?:'?ve|\ have)?)\ (?:stopped|quit|left|dropped|gave\ up)\ (?P<e>.+)
    |(?P<f>.+?)(?:已经)?(?:过时|作废|不适用)了?|(?P<g>.*?)(?:已经不再?|不再)(?P<h>.+)""",
    _FLAGS,
)
_ENDS = re.compile("date|obsolete|stale|changed|longer|more|stopped|quit|left|dropped|gave|过时|作废|不")
"""Whatever `ENDED` matches holds one of these, which are far quicker to look for."""
OF_A_MEMORY = re.compile(r"\b(?:memory|note|rule|said|told you|true|the case|appl(?:y|ies))\b|记|说|规", re.I)
"""In a conversation, "X is outdated" is about a memory only with one of these words."""
DENIED = re.compile(
    rf"(?P<a>.+?)(?:\ (?:is|are|was)\ {_WRONG}|是错的|不对)|I\ (?:never\ said|didn't\ say)\ (?P<b>.+)", _FLAGS
)
CONFIRMED = re.compile(
    r"(.+?) (?:is|are) (?:still )?(?:right|correct|true|accurate)|you(?:'re| are) right (?:that|about) (.+)",
    re.IGNORECASE,
)
TOO_MUCH = re.compile(
    r"""your\ (?P<what>answers|replies|responses|explanations|messages|summaries)\ are\ (?:\w+\ )?too\ (?P<how>\w+)
    |你的?(?P<zh_what>回答|回复|解释)(?:总是|都)?太(?P<zh_how>\w{1,3}?)了?""",
    _FLAGS,
)
CALLED_OFF = re.compile(
    r"(?:stop|(?:don'?t|do not)(?=.* any ?more$)) (?P<verb>\w+)(?P<target>.*)", re.IGNORECASE
)
"""Ends a habit or an instruction: "Stop sending invoices there", "don't play tennis anymore"."""
_STOP = re.compile(r"stop \w+ing\b|别再|不要再", re.IGNORECASE)
_CONTRAST = re.compile(r",(?<=\w,) not \w|n't [^,;]{1,40}[,;] it'?s |不是[^，,]{1,20}[，,]而?是|[，,]而?不是")
_ONCE = re.compile(
    r"""\b(?:(?:just|only)\ (?:this\ once|this\ time|for\ today)|this\ once|this\ time\ only|as\ a\ one-off
    |for\ this\ (?:one\b(?!-)|pr|pull\ request|commit|task|answer|reply|message|session|chat|conversation|run))\b
    |就这一?次|仅此一次|仅限[这本]次|这个\ ?PR""",
    _FLAGS,
)
_TEMPORARY = re.compile(
    r"\b(?:for now|for the moment|for the time being|this time|for today|temporarily)\b|暂时|这次|本次", re.I
)
_LASTING = re.compile(r"\b(?:from now on|going forward|not (?:just|only))\b|以后|今后", re.IGNORECASE)


@dataclass(frozen=True)
class Remark:
    """One sentence of feedback."""

    quote: str
    body: str
    """What is left after openings such as "No, that's wrong,"."""
    marks: frozenset[str]
    """What those openings say: stale, wrong, right, told or corrects."""


def own_words(source: Source) -> str:
    """The message without pasted or quoted text."""
    text, kept, start = source.content[:MEMORY_CHARACTERS], [], 0
    for first, last in pasted_spans(text):
        kept.append(text[start:first])
        start = last
    return "\n".join([*kept, text[start:]])


def remarks(source: Source) -> list[Remark]:
    """A message's sentences. One that is only an opening, such as "That's wrong.", joins the next."""
    found: list[Remark] = []
    for sentence in islice(sentences(own_words(source)), _MAX_SENTENCES):
        if len(sentence) > SENTENCE_CHARACTERS:
            continue
        body, marks, quote = " ".join(sentence.replace("’", "'").split()), set[str](), sentence
        while opening := _OPENING.match(body):
            marks.add(opening.lastgroup or "")
            body = body[opening.end() :]
        asks = sentence.endswith(("?", "？"))
        if asks and "told" not in marks and not FORGET.match(body):
            continue
        if found and not found[-1].body:
            before = found.pop()
            marks |= before.marks
            quote = both if (both := f"{before.quote} {quote}") in source.content else quote
        found.append(Remark(quote, body.rstrip(".!?。！？ "), frozenset(marks - {""})))
    return found


def is_feedback(source: Source) -> bool:
    """Whether a message may be feedback. It is cheap, so that ordinary turns cost no model call."""
    if source.role != "user" or source.aside:
        return False
    return any(has_feedback_cue(remark) and not is_temporary(remark.quote) for remark in remarks(source))


def has_feedback_cue(remark: Remark) -> bool:
    body = remark.body
    whole = (
        FORGET.fullmatch(body)
        or TOO_MUCH.fullmatch(body)
        or (CALLED_OFF.fullmatch(body) and body.lower().endswith("more"))
        or (_ENDS.search(body.lower()) and ENDED.fullmatch(body))
    )
    return bool(remark.marks or whole or _STOP.match(body) or _CONTRAST.search(body))


def is_temporary(sentence: str) -> bool:
    return bool(_ONCE.search(sentence) or _TEMPORARY.search(sentence)) and not _LASTING.search(sentence)


def is_passing_wish(candidate: Candidate) -> bool:
    """Whether a candidate is a temporary instruction ("Use tabs for now"), which is not stored."""
    said = [one for citation in candidate.citations for one in sentences(citation.quote)]
    if candidate.kind in ("event", "task") or not said or not all(map(is_temporary, said)):
        return False
    wish = candidate.kind == "instruction" or candidate.label in ("preference", "style", "workflow")
    return wish or all(map(_ONCE.search, said))


def named_by(match: re.Match[str]) -> str:
    """The words that a pattern's groups captured, which say what memory is meant."""
    return " ".join(part.strip() for part in match.groups() if part)
