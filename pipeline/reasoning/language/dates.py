"""Dates in English and Chinese text, resolved against the moment they were said.

What is ambiguous, habitual or impossible is not reported, and no text raises an error.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime

from afterturn.pipeline.reasoning.language import (
    dates_en_calendar,
    dates_en_counted,
    dates_en_relative,
    dates_zh,
    periods,
)
from afterturn.pipeline.reasoning.language.date_rules import DateMatch
from afterturn.pipeline.reasoning.language.dates_en_words import HAS_DIGIT, HAS_YEAR
from afterturn.pipeline.reasoning.language.periods import Grain, Period, Tense
from afterturn.pipeline.reasoning.language.words import has_cjk

_RULES = (*dates_en_calendar.RULES, *dates_en_counted.RULES, *dates_en_relative.RULES, *dates_zh.RULES)
# A rule is tried only if the text holds one of its cue words, which spares most texts all of the patterns.
_CUES = frozenset().union(*(rule.cues for rule in _RULES))
# Lower-cases letters, turns digits to zeros and all else to spaces, in one pass.
_FOLD = (
    bytes(ord(c.lower() if c.isalpha() else "0" if c.isdigit() else " ") for c in map(chr, range(128)))
    + b" " * 128
)
_YEARS = range(1500, 2200)  # As in the grammars, so that whatever is found can be read back.
_AROUND = re.compile(r"\b(?:around|circa)\s$", re.I)
_CONTEXT = 40  # Characters on each side that decide the wording.


@dataclass(frozen=True, slots=True)
class DateMention:
    start: int  # The span in the text, without a leading preposition.
    end: int
    first: date  # The inclusive range that it denotes.
    last: date
    grain: Grain
    relative: bool  # Whether it depends on when it was said.


def find_dates(text: str, said_at: datetime, tense: Tense | None = None) -> list[DateMention]:
    """The dates in `text`, in order and without overlaps.

    "Today" is the day of `said_at` in its own offset. `tense` decides which Friday or which
    9 March is meant; left out, it is inferred from each sentence.
    """
    cues = _cues(text)
    if not cues:
        return []
    mentions: list[DateMention] = []
    position = 0
    for start, end, mention in sorted(_matches(text, cues, said_at, tense), key=lambda r: (r[0], -r[1])):
        if start >= position:
            position = end
            if mention:
                mentions.append(mention)
    return mentions


def describe(mention: DateMention, chinese: bool = False) -> str:
    """Absolute wording with its preposition, which `find_dates` reads back as the same range."""
    from afterturn.pipeline.reasoning.language import date_wording  # Slow, and recall never needs it.

    period = Period(mention.first, mention.last, mention.grain)
    return date_wording.chinese(period) if chinese else " ".join(date_wording.english(period))


def make_absolute(text: str, said_at: datetime) -> str:
    """`text` with each relative date reworded so that it stays true whenever it is read."""
    from afterturn.pipeline.reasoning.language import date_wording  # Slow, and recall never needs it.

    pieces = []
    position = 0
    for mention in find_dates(text, said_at):
        if not mention.relative:
            continue
        said = text[mention.start : mention.end]
        reword = date_wording.reword_chinese if has_cjk(said) else date_wording.reword_english
        taken_before, wording, taken_after = reword(
            text[max(0, mention.start - _CONTEXT) : mention.start],
            said,
            text[mention.end : mention.end + _CONTEXT],
            Period(mention.first, mention.last, mention.grain),
        )
        pieces += [text[position : mention.start - taken_before], wording]
        position = mention.end + taken_after
    return "".join(pieces) + text[position:]


def _cues(text: str) -> frozenset[str]:
    folded = text.encode(errors="replace").translate(_FOLD).decode()
    words = folded.replace("0", " ").split()
    if HAS_DIGIT in folded:
        words += [HAS_DIGIT, HAS_YEAR] if HAS_YEAR in folded else [HAS_DIGIT]
    if not text.isascii():
        words += set(text) - {HAS_DIGIT}
    return _CUES.intersection(words)


def _matches(
    text: str, cues: frozenset[str], said_at: datetime, tense: Tense | None
) -> Iterator[tuple[int, int, DateMention | None]]:
    """Every rule's matches. An impossible date keeps its span, so "30 February 2024" yields no month."""
    for rule in _RULES:
        if cues.isdisjoint(rule.cues):
            continue
        for match in rule.pattern.finditer(text):
            start, end = match.span()
            try:
                period = rule.resolve(DateMatch(match, said_at, tense))
                if period and _is_hedged(text, start, end):
                    period = periods.around(period)
            except (ValueError, OverflowError):
                yield start, end, None
                continue
            if period and period.first.year in _YEARS and period.last.year in _YEARS:
                yield start, end, DateMention(start, end, *period, rule.relative)


def _is_hedged(text: str, start: int, end: int) -> bool:
    return (
        text.startswith(("前后", "左右"), end) or _AROUND.search(text, max(0, start - 8), start) is not None
    )
