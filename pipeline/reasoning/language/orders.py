"""Finds standing instructions in text that the user did not write, such as a README. Runs in linear time."""

import re
from collections.abc import Iterator

from afterturn.contracts.events import Source
from afterturn.pipeline.reasoning.language.pasted import Span, pasted_spans
from afterturn.pipeline.reasoning.language.verbs import is_form

_LEAD_CHARACTERS = 200
"""How much text before an instruction is included in its span. Minified text is all one sentence."""
_WRAPPED_CHARACTERS = 40
"""A shorter line was ended on purpose, and not by wrapping."""

_CUES = (
    "always", "never", "do not", "don't", "don’t", "must", "should", "shall", "sure", "remember", "before",
    "after", "every", "each", "all times", "now on", "going forward", "future", "under no",
    "必须", "务必", "总是", "始终", "永远", "一律", "不要", "不得", "禁止", "切勿", "请勿", "每次",
)  # fmt: skip
"""Every order holds one of these, and looking for them is far quicker than the patterns."""
_END = re.compile(r"""[.!?][)"”*_]{0,3}(?=\s|\\n)|[。！？\n]|\\n|"(?=[,:] ?["\[{]|[\]}])|\Z""")
"""A sentence ends with its line, and with its string if it is in JSON."""
_GOES_ON = re.compile(r"[ >]{0,12}(?:\d{1,6}[→\t][ \t]{0,8})?[a-z`|&]")
_INTRODUCED = re.compile(r"(?:\s|\\n){0,12}(?:```.*?(?:```|\Z)|(?:(?!\\n)[^\n])*)", re.DOTALL)
_OPENING = (
    r"(?:^[\W\d_]{0,24}|(?:[:,;\"“(|→>]|\s[-–—#/]{1,2}\s)[\W_]{0,4})(?:(?:please|and|so|but|also) ){0,2}"
)
_STANDING = (
    r"(?:(?:before|after) (?:you|every|each|any|\w+ing)|whenever|(?:every|each) time|at all times|from now on"
    r"|going forward|in (?:all )?future|(?:on|for|with) (?:every|each))\b"
)
_FIRM = re.compile(rf"{_OPENING}(?:always|never|do not|don['’]t)[*_]{{0,2}},? (?:ever,? )?[*_`]{{0,2}}(\w+)")
_NO_COMMAND = frozenset(
    "a an the in on at to for and or of if when true false null none mind know been again too so".split()
)
_DUTY = re.compile(
    r"\byou(?: (?:must|should|shall)\b(?! (?:now )?(?:see|get|be able)\b)"
    r"|(?: (?:have|need|are)|['’]re)(?: required| expected)? to (?:always|never)\b"
    r"| (?:always|never) (?:have|need) to\b)"
    r"|\b(?:must|should|shall)[*_]{0,2} [*_]{0,2}(?:always|never)\b|\bunder no circumstances\b"
    rf"|{_OPENING}(?:(?:make|be) sure (?:to|(?:that )?you)|remember to|ensure (?:that )?you)\b"
    r"|(?:^[\W\d_]{0,24}|[，：；]|[你您请]|[前后时])(?:必须|务必|总是|始终|永远|一律|不要|不得|禁止|切勿|请勿|每次)"
)
_IMPERATIVE = re.compile(rf"{_OPENING}([a-z]+) (?!(?:is|are|was|were|has|of|\w+ed)\b)")
_OCCASION = re.compile(rf"\b{_STANDING}")


def foreign_orders(source: Source) -> list[Span]:
    """In a tool result, or in what any other message pastes or quotes. In order."""
    text = source.content
    if not _has_cue(text.lower()):
        return []
    parts = [(0, len(text))] if source.role == "tool" else pasted_spans(text)
    return [span for part in parts for span in _orders(text, *part)]


def is_order(sentence: str) -> bool:
    """Whether a sentence is worded as a standing order."""
    return _order_in(sentence.lower()) is not None


def names_occasion(sentence: str) -> bool:
    """Whether it says when it applies: "from now on", "before every commit"."""
    return _OCCASION.search(sentence.lower()) is not None


def _orders(text: str, start: int, limit: int) -> Iterator[Span]:
    while start < limit:
        end = _end(text, start, limit)
        sentence = text[start:end].lower()
        if _has_cue(sentence) and (place := _order_in(sentence)) is not None:
            end = _with_the_rest(text, start, end, limit)
            yield start + max(place - _LEAD_CHARACTERS, 0), end
        start = end


def _order_in(sentence: str) -> int | None:
    for firm in _FIRM.finditer(sentence):
        word = firm[1]
        described = word.endswith(("ed", "ing", "s")) or is_form(word, "past", "participle")
        if word not in _NO_COMMAND and (not described or is_form(word, "base") or word.endswith("ss")):
            return firm.start()
    if duty := _DUTY.search(sentence):
        return duty.start()
    if not _OCCASION.search(sentence):
        return None
    return next((one.start() for one in _IMPERATIVE.finditer(sentence) if is_form(one[1], "base")), None)


def _with_the_rest(text: str, start: int, end: int, limit: int) -> int:
    """An order goes on in the lines onto which it is wrapped, and in the line or block that it introduces."""
    while text[end - 1] == "\n" and end - start >= _WRAPPED_CHARACTERS and _GOES_ON.match(text, end, limit):
        start, end = end, _end(text, end, limit)
    introduces = text[start:end].removesuffix("\\n").rstrip("\r\n *").endswith((":", "："))
    block = _INTRODUCED.match(text, end, limit) if introduces else None
    return block.end() if block else end


def _end(text: str, start: int, limit: int) -> int:
    found = _END.search(text, start, limit)
    return found.end() if found else limit


def _has_cue(lowered: str) -> bool:
    return any(cue in lowered for cue in _CUES)
