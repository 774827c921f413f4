"""The types that the English and Chinese date rules share: a rule, and a match with its sentence."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

from afterturn.pipeline.reasoning.language import periods
from afterturn.pipeline.reasoning.language.periods import Period, Tense
from afterturn.pipeline.reasoning.language.tense import infer_tense

# How far to look on each side of a match, in characters. A bound keeps long texts linear.
_REACH = 120
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|[\n。！？]")
_BIRTH = re.compile(r"\bborn\b|出生|生于", re.I)
# A habit holds every year too: "We deploy on Fridays, except in December".
_YEARLY = re.compile(
    r"\b(?:birthday|anniversary|annually|(?:every|each) year|usually|always|never|except"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun|week)days)\b|生日|纪念日|每年",
    re.I,
)
# In "today is Friday" the weekday only says again which day is meant.
_NAMES_THE_DAY = re.compile(
    r"(?:(?:today|tomorrow|yesterday)(?: is| was|['’]s|,)? \(?|[今明昨]天[是，（]?)$", re.I
)
_WEEKLY = re.compile(
    r"\b(?:usually|always|never|often|normally|typically|weekly|(?:every|each) week)\b"
    r"|\b(?:we|they) (?:don['’]t|do not)\b"
    r"|每|通常|经常|总是|一般|从不|平时",
    re.I,
)


@dataclass(frozen=True)
class DateMatch:
    """One match of a rule, with what is needed to resolve it."""

    match: re.Match[str]
    said_at: datetime
    given_tense: Tense | None

    def __getitem__(self, group: str) -> str:
        """A group in lower case; empty if it did not take part."""
        return (self.match.groupdict().get(group) or "").lower()

    @property
    def today(self) -> date:
        return self.said_at.date()

    @cached_property
    def before(self) -> str:
        """The sentence up to the match."""
        start = self.match.start()
        return _SENTENCE_END.split(self.match.string[max(0, start - _REACH) : start])[-1]

    @cached_property
    def after(self) -> str:
        """The sentence from the match on."""
        end = self.match.end()
        return _SENTENCE_END.split(self.match.string[end : end + _REACH], maxsplit=1)[0]

    @cached_property
    def tense(self) -> Tense | None:
        return self.given_tense or infer_tense(self.before, self.after)

    def weekday(self, index: int) -> Period | None:
        """A weekday named alone. With no tense it is the coming one: "the demo is on Friday"."""
        if self.tense != "past" and _WEEKLY.search(self.before + self.after):
            return None
        if _NAMES_THE_DAY.search(self.before):
            return None
        monday = periods.week(self.today).first
        tense = self.tense or "future"
        return periods.choose(lambda n: periods.day(monday, 7 * n + index), self.today, tense, current=False)

    def yearless(self, in_year: Callable[[int], Period]) -> Period | None:
        """A day or month named without its year. A birthday has no year to guess."""
        sentence = self.before + self.after
        if _BIRTH.search(sentence) or (self.tense != "past" and _YEARLY.search(sentence)):
            return None

        def choose(tense: Tense | None) -> Period:
            return periods.choose(lambda n: in_year(self.today.year + n), self.today, tense)

        # "I want to return the order of 5 March", said days later, is not about next year.
        if not self.given_tense and self.tense == "future":
            nearest = choose(None)
            if nearest.grain == "day" and abs((self.today - nearest.last).days) <= 31:
                return nearest
        return choose(self.tense)

    def this_weekend(self) -> Period:
        return periods.choose(lambda n: periods.weekend(self.today, n), self.today, self.tense or "future")


@dataclass(frozen=True)
class DateRule:
    expression: str
    resolve: Callable[[DateMatch], Period | None]
    relative: bool
    # The pattern is tried only on a text that holds one of these words, or Chinese characters.
    cues: frozenset[str]

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Compiled at first use: compiling every rule up front would slow down every command."""
        return re.compile(self.expression)
