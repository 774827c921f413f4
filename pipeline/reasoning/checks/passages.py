"""Splits a message into sentences, each an exact span, and marks those that are pasted or questions.

Only the parts of a long message that are most relevant to the claim are read, which bounds the work.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from afterturn.contracts.events import Source, ToolCall
from afterturn.pipeline.reasoning.checks.terms import Term, sense_of, terms
from afterturn.pipeline.reasoning.language.pasted import Span, pasted_spans
from afterturn.pipeline.reasoning.language.persons import FIRST_PERSON, SECOND_PERSON
from afterturn.pipeline.reasoning.language.wrapping import unwrapped_lines

QUOTE_CHARACTERS = 400
"""The longest quote that is stored with a memory."""
_BLOCK_CHARACTERS = 1000
_BLOCKS_READ = 6
"""A longer message is cut into blocks, and only this many of them are read."""

_END = re.compile(
    r"(?<!\bMr)(?<!\bMs)(?<!\bMrs)(?<!\bDr)(?<!\b[A-Z])(?<!\be\.g)\.[\"”')]?(?=\s)|[!?](?=\s)|[。！？\n]"
)
_QUESTION = re.compile(r"(?:[?？]|吗[。]?)[!\"”') ]{0,4}$")
_OPENS_QUESTION = re.compile(
    r"(?:should|shall|do|does|did|is|are|can|could|would) (?:i|we|you|our|my)\b", re.I
)
_REQUEST = re.compile(r"\b(?:can|could|would|will) you\b|\bplease\b|, right\?|请你|帮我", re.I)
"""Worded as a question, but it states or requests something."""
_CHINESE_ASKS = re.compile("[吗呢哪]|什么|怎么|如何|有没有|是不是")
_QUESTION_BEGINS = re.compile(
    r"(?:[,;:–—]| -) (?:(?:and|but|so) )?(?=(?:who|what|why|how|where|any)\b"
    r"|(?:do|does|did|is|are|can|could|should|would|will|have) (?:i|we|you|it|that|there)\b)"
    rf"|[，,；](?=[^，,；]{{0,60}}(?:{_CHINESE_ASKS.pattern}))",
    re.I,
)


@dataclass(slots=True, frozen=True)
class Sentence:
    text: str
    terms: list[Term]
    keys: frozenset[str]
    senses: frozenset[str]
    pasted: bool
    question: bool
    first_person: bool
    second_person: bool


@dataclass(slots=True, eq=False)
class SourcePassage:
    source: Source
    sentence: Sentence
    cited: bool


def passages(source: Source, keywords: Sequence[str], *, cited: bool) -> list[SourcePassage]:
    """The sentences of a message and its tool calls. `keywords` choose the parts of a long message."""
    texts = [source.content, *(_as_text(call) for call in source.tool_calls)]
    return [
        SourcePassage(source, sentence, cited)
        for text in texts
        for sentence in (
            _all_sentences(text, source.role == "user")
            if len(text) <= _BLOCK_CHARACTERS * _BLOCKS_READ
            else _relevant_sentences(text, keywords)
        )
    ]


def _as_text(call: ToolCall) -> str:
    """A tool call as text, with `createTicket` split into words as `create_ticket` is."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", call.name) if call.arguments else call.name
    return f"{name} {call.arguments}"


def sentence_spans(text: str, start: int, end: int) -> Iterator[Span]:
    """The sentences of a part of a text. One too long to quote is cut between words."""
    for stop in (*(match.end() for match in _END.finditer(text, start, end)), end):
        while stop - start > QUOTE_CHARACTERS:
            limit = start + QUOTE_CHARACTERS
            cut = max(text.rfind(", ", start, limit), text.rfind("，", start, limit))
            if cut < start + QUOTE_CHARACTERS // 2:
                cut = text.rfind(" ", start + QUOTE_CHARACTERS // 2, limit)
            cut = cut + 1 if cut > 0 else limit
            yield start, cut
            start = cut
        if stop > start:
            yield start, stop
        start = stop


@lru_cache(maxsize=128)
def _all_sentences(text: str, typed: bool) -> list[Sentence]:
    """In what a user typed, a sentence may be wrapped over lines. In output, each line stands alone."""
    return _sentences(text, (0, len(text)), pasted_spans(text), _unwrapped(text) if typed else text)


def _unwrapped(text: str) -> str:
    """Of the same length, with a space for each line break inside a sentence."""
    return "".join(line[:-1].replace("\n", " ") + line[-1] for line in unwrapped_lines(text))


def _relevant_sentences(text: str, keywords: Sequence[str]) -> list[Sentence]:
    def hits(start: int) -> int:
        block = text[start : start + _BLOCK_CHARACTERS + QUOTE_CHARACTERS].lower()
        return sum(probe in block for probe in keywords)

    def boundary(place: int) -> int:
        """The next sentence start, so that no sentence is read without its opening "never"."""
        match = _END.search(text, place, place + QUOTE_CHARACTERS) if place else None
        return match.end() if match else min(place, len(text))

    best = sorted(range(0, len(text), _BLOCK_CHARACTERS), key=hits, reverse=True)[:_BLOCKS_READ]
    pasted = pasted_spans(text)
    blocks = [(boundary(start), boundary(start + _BLOCK_CHARACTERS)) for start in sorted(best)]
    return [sentence for block in blocks for sentence in _sentences(text, block, pasted, text)]


def _sentences(text: str, block: Span, pasted: Sequence[Span], unwrapped: str) -> list[Sentence]:
    place, end = block
    parts: list[tuple[int, int, bool]] = []
    for first, last in pasted:
        if last > place and first < end:
            parts += [(place, max(first, place), False), (max(first, place), min(last, end), True)]
            place = min(last, end)
    parts.append((place, end, False))
    found = [
        _sentence(part.strip(), is_pasted)
        for first, last, is_pasted in parts
        for start, stop in sentence_spans(unwrapped, first, last)
        for part in _split_off_question(text[start:stop].strip())
    ]
    return [sentence for sentence in found if sentence.terms]


def _split_off_question(text: str) -> list[str]:
    """Separate a statement from a question in the same sentence: "I keep bees, do you?"."""
    if not _QUESTION.search(text[-8:]) or _OPENS_QUESTION.match(text):
        return [text]
    match = _QUESTION_BEGINS.search(text)
    if match is None or _CHINESE_ASKS.search(text, 0, match.start()):
        return [text]
    return [text[: match.start()], text[match.end() :]]


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(text[-8:]) or _OPENS_QUESTION.match(text))


def stands_alone(text: str, start: int, end: int) -> bool:
    """Whether a span is whole sentences, so that no word just outside it can change its sense."""
    before = text[max(start - 8, 0) : start].rstrip(" ")
    opens = start == 0 or before.endswith((".", "!", "?", "。", "！", "？", "\n"))
    return opens and (end == len(text) or _END.match(text, end - 1) is not None)


def _sentence(text: str, pasted: bool) -> Sentence:
    found = terms(text)
    words = frozenset([term.word for term in found])
    return Sentence(
        text,
        found,
        frozenset([term.key for term in found]),
        frozenset([sense_of(term.key) for term in found]),
        pasted,
        question=is_question(text) and not _REQUEST.search(text),
        first_person=not FIRST_PERSON.isdisjoint(words),
        second_person=not SECOND_PERSON.isdisjoint(words),
    )
