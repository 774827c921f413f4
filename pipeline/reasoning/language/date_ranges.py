"""The range of days that a question names: "between 3 and 27 August", "since June", "5月5日之前".

The ends of a range leave out what the other end gives, so they are read more freely than `find_dates` reads a
date on its own. The words that join them are what shows that they are dates.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cache
from itertools import pairwise

from afterturn.pipeline.reasoning.language import periods
from afterturn.pipeline.reasoning.language.dates import DateMention
from afterturn.pipeline.reasoning.language.dates_en_words import (
    HOMONYMS,
    MONTH,
    MONTHS,
    WEEKDAY,
    WEEKDAYS,
    YEAR,
)
from afterturn.pipeline.reasoning.language.numerals import chinese_number
from afterturn.pipeline.reasoning.language.periods import Period, Tense
from afterturn.pipeline.reasoning.language.tense import infer_tense

_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_AND_YEAR = rf"(?:\.?,?\s+(?:of\s+)?{YEAR})?"
_ENGLISH_ENDS = (
    rf"{_DAY}\s+(?:of\s+)?{MONTH}{_AND_YEAR}",
    rf"{MONTH}\.?\s+(?:the\s+)?{_DAY}{_AND_YEAR}",
    MONTH + _AND_YEAR,
    _DAY + _AND_YEAR,
    YEAR,
    WEEKDAY,
)
_NUMERAL = r"\d\d?|[二三]?十[一二三四五六七八九]?|[一二三四五六七八九]"
_CHINESE_ENDS = (
    rf"(?:{YEAR} ?年 ?)?(?P<month>{_NUMERAL}) ?月份?(?: ?(?P<day>{_NUMERAL}) ?(?:[日号號]|(?=[到至~～–—-])))?",
    rf"(?P<day>{_NUMERAL}) ?[日号號]",
    rf"(?P<month>{_NUMERAL})(?=[到至~～–—-](?:{_NUMERAL})月)",
)
# Each of these is matched against the text between two ends, or before or after one.
_PART_OF = r"(?:the\s+)?(?:(?:start|beginning|middle|end)\s+of\s+|(?:early|late|mid)[\s-])?"
_TO = rf"\.?[初底末]?\s*(?:(?:up\s+)?(?:to|through|thru|until|till)\s|[~～–—-]|\.\.|一?直?到|至)\s*{_PART_OF}"
_AND = rf"\.?\s*(?:and\s|[&和与跟])\s*{_PART_OF}"
_BETWEEN = rf"\bbetween\s+{_PART_OF}$"
_OPENS = rf"(?:\b(?:between|from|since)\s+{_PART_OF}|[从自] ?)$"
_CLOSES = r" ?(?:[之期]?间|为止)"
_ONE_SIDED = {
    "since": (
        rf"(?:\b(?:since|starting(?:\s+(?:from|in|on))?|on\s+or\s+after)\s+{_PART_OF}|自从? ?)$",
        r"\s+onwards?\b| ?(?:以来|至今|到现在|到今天|起|开始)",
    ),
    "until": (
        rf"(?:\b(?:until|till|through|up\s+to|on\s+or\s+before|before\s+the\s+end\s+of)\s+{_PART_OF}"
        r"|(?:截[至止]到?|直到) ?)$",
        r" ?为止",
    ),
    "after": (r"\b(?:after|later\s+than)\s+(?:the\s+)?(?:end\s+of\s+)?$", r" ?[之以]?[后後]"),
    "before": (r"\b(?:before|prior\s+to|earlier\s+than)\s+(?:the\s+)?$", r" ?[之以]?前(?![后後])"),
}
"""For a range with one end: the words before that end, and the words after it. Either is enough."""
_CONTEXT = 40
"""Characters on each side of an end in which those words are sought."""
_LONGEST_QUESTION = 1_000
"""Characters. A range in a longer text is part of what was pasted, and not what is asked about."""
_NAMES_A_MONTH_OR_WEEKDAY = re.compile(
    r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)|月", re.I
)


@dataclass(frozen=True, slots=True)
class DateRange:
    start: int
    """With `end`, the span in the text."""
    end: int
    first: date | None
    """With `last`, the days, both included. None leaves that side open."""
    last: date | None


@dataclass(frozen=True, slots=True)
class _End:
    """What may be one end of a range: a whole date, or the parts of one that were written."""

    start: int
    end: int
    whole: Period | None = None
    year: int | None = None
    month: int | None = None
    day: int | None = None
    weekday: int | None = None

    @property
    def is_fixed(self) -> bool:
        return bool(self.whole or (self.year and (self.month or not self.day)))

    def period(self, near: date, tense: Tense) -> Period:
        """What it lacks is chosen to put it at or just before `near` or, in the future tense, just after."""
        if self.whole or self.is_fixed:
            return self.whole or self._in_year(self.year or near.year)
        return periods.choose(lambda offset: self._turn(near, offset), near, tense)

    def _turn(self, near: date, offset: int) -> Period:
        if self.weekday is not None:
            return periods.day(periods.week(near, offset).first, self.weekday)
        if self.month:
            return self._in_year(near.year + offset)
        return periods.day(periods.month(near, offset).first.replace(day=self.day or 0))

    def _in_year(self, year: int) -> Period:
        unit = periods.day if self.day else periods.month if self.month else periods.year
        return unit(date(year, self.month or 1, self.day or 1), 0)


def find_range(text: str, asked_at: datetime, dates: list[DateMention]) -> DateRange | None:
    """The first range in a question. `dates` is what `find_dates` found in it.

    An end with no year is in the past, unless the question is about the future.
    """
    if len(text) > _LONGEST_QUESTION or not (dates or _NAMES_A_MONTH_OR_WEEKDAY.search(text)):
        return None
    ends, today = _ends(text, dates), asked_at.date()
    # The errors are those of a day that does not exist, which gives no range.
    with suppress(ValueError, OverflowError):
        for one, other in pairwise(ends):
            if _are_joined(text, one, other) and _are_dates(text, one, other, dates):
                return _two_sided(text, one, other, today)
        sides = [found for end in ends if (found := _one_sided(text, end, today, dates))]
        first = next((side.first for side in sides if side.first), None)
        last = next((side.last for side in sides if side.last), None)
        # "Before Friday", said of the coming one, is a deadline: everything that is known lies before it.
        if (first and (not last or first <= last)) or (not first and last and last < today):
            return DateRange(sides[0].start, sides[-1].end, first, last)
    return None


@cache
def _end_patterns() -> list[re.Pattern[str]]:
    """Compiled at first use, since most questions name no date."""
    english = [rf"(?ai)(?<![\w/:$])(?<!\d\.)(?:{end})(?![\w/:%]|\.\d)" for end in _ENGLISH_ENDS]
    return [*(re.compile(rf"(?<!\d){end}") for end in _CHINESE_ENDS), *map(re.compile, english)]


def _ends(text: str, dates: list[DateMention]) -> list[_End]:
    """In order and without overlaps. Of two that overlap the longer is kept, or else the one in parts."""
    found = [_in_parts(match) for pattern in _end_patterns() for match in pattern.finditer(text)]
    for mention in dates:
        # One that is vague and absolute is itself two ends. A leading "the" is no part of an end.
        if mention.relative or mention.grain != "vague":
            start = mention.start + (4 if text[mention.start : mention.start + 4].lower() == "the " else 0)
            found.append(_End(start, mention.end, Period(mention.first, mention.last, mention.grain)))
    kept: list[_End] = []
    for end in sorted(found, key=lambda end: end.start - end.end):
        if all(end.end <= other.start or other.end <= end.start for other in kept):
            kept.append(end)
    return sorted(kept, key=lambda end: end.start)


def _in_parts(match: re.Match[str]) -> _End:
    parts = {name: _number(written.lower()) for name, written in match.groupdict().items() if written}
    return _End(*match.span(), None, *map(parts.get, ("year", "month", "day", "weekday")))


def _number(written: str) -> int:
    if written.isdecimal():
        return int(written)
    return (MONTHS | WEEKDAYS)[written] if written.isascii() else chinese_number(written)


def _before(text: str, end: _End, pattern: str) -> re.Match[str] | None:
    return re.compile(pattern, re.I).search(text, max(0, end.start - _CONTEXT), end.start)


def _after(text: str, end: _End, pattern: str) -> re.Match[str] | None:
    return re.compile(pattern, re.I).match(text, end.end, end.end + _CONTEXT)


def _are_joined(text: str, one: _End, other: _End) -> bool:
    joint = text[one.end : other.start]
    if re.fullmatch(_AND, joint, re.I):
        return bool(_before(text, one, _BETWEEN) or _after(text, other, _CLOSES))
    return re.fullmatch(_TO, joint, re.I) is not None


def _are_dates(text: str, one: _End, other: _End, dates: list[DateMention]) -> bool:
    """Not for "from 3 to 27", nor for the timetable in "I work from Monday to Friday"."""
    if one.weekday is not None and other.weekday is not None:
        return infer_tense(text[: one.start], text[other.end :]) == "past"
    return any(end.month or _is_among(end, dates) for end in (one, other))


def _is_among(end: _End, dates: list[DateMention]) -> bool:
    return any(mention.start < end.end and end.start < mention.end for mention in dates)


def _tense(text: str, start: int, end: int) -> Tense:
    return infer_tense(text[:start], text[end:]) or "past"


def _two_sided(text: str, one: _End, other: _End, today: date) -> DateRange | None:
    if one.day and other.day and one.day <= other.day:
        one, other = (
            replace(one, month=one.month or other.month),
            replace(other, month=other.month or one.month),
        )
    tense = _tense(text, one.start, other.end)
    # The end that says more is placed first, and the other beside it. A range that is under way counts as
    # past by its start, and as future by its end.
    if one.is_fixed != other.is_fixed:
        from_the_end = other.is_fixed
    else:
        from_the_end = bool(other.month) if bool(one.month) != bool(other.month) else tense == "future"
    if from_the_end:
        last = other.period(today, tense).last
        first = one.period(last, "past").first
    else:
        first = one.period(today, tense).first
        last = other.period(first, "future").last
    opening, closing = _before(text, one, _OPENS), _after(text, other, _CLOSES)
    span = (opening.start() if opening else one.start, closing.end() if closing else other.end)
    return DateRange(*span, min(first, last), max(first, last))


def _one_sided(text: str, end: _End, today: date, dates: list[DateMention]) -> DateRange | None:
    written = text[end.start : end.end]
    if not _is_among(end, dates):
        # A month may also be a name or a verb: "after May's talk", "before march practice".
        is_doubtful = written.lower() in HOMONYMS and _after(text, end, r"\s+\w")
        if not end.month or is_doubtful or _after(text, end, r"['’]s"):
            return None
    for side, (leading, trailing) in _ONE_SIDED.items():
        opening, closing = _before(text, end, leading), _after(text, end, trailing)
        if opening or closing:
            period = end.period(today, "past" if side == "since" else _tense(text, end.start, end.end))
            # With no verb in the past, "before Friday" and "until 5 May" mean the nearer one.
            if side != "since" and infer_tense(text[: end.start], text[end.end :]) is None:
                coming = end.period(today, "future")
                period = coming if coming.first - today < today - period.last else period
            firsts = {"since": period.first, "after": period.last + timedelta(1)}
            lasts = {"until": period.last, "before": period.first - timedelta(1)}
            span = (opening.start() if opening else end.start, closing.end() if closing else end.end)
            return DateRange(*span, firsts.get(side), lasts.get(side))
    return None
