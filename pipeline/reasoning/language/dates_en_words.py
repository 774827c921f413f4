"""The words of English dates, and helpers for writing rules over them."""

import re
from collections.abc import Callable, Iterable

from afterturn.pipeline.reasoning.language import periods
from afterturn.pipeline.reasoning.language.date_rules import DateMatch, DateRule
from afterturn.pipeline.reasoning.language.periods import Period, Unit

MONTH_NAMES = "January February March April May June July August September October November December".split()
MONTHS = {
    spelling.lower(): number for number, name in enumerate(MONTH_NAMES, 1) for spelling in (name, name[:3])
} | {"sept": 9}
WEEKDAYS = {
    spelling: index
    for index, name in enumerate("monday tuesday wednesday thursday friday saturday sunday".split())
    for spelling in (name, name[:3])
} | {"tues": 1, "weds": 2, "thur": 3, "thurs": 3}
SEASONS = {
    "spring": periods.SPRING,
    "summer": periods.SUMMER,
    "fall": periods.AUTUMN,
    "autumn": periods.AUTUMN,
    "winter": periods.WINTER,
}
# Each is a number of some plainer unit.
UNITS: dict[str, tuple[Unit, int]] = {
    "day": (periods.day, 1),
    "night": (periods.day, 1),
    "week": (periods.week, 1),
    "weekend": (periods.weekend, 1),
    "fortnight": (periods.week, 2),
    "month": (periods.month, 1),
    "year": (periods.year, 1),
    "decade": (periods.year, 10),
}
OFFSETS = {"last": -1, "past": -1, "this": 0, "coming": 1, "next": 1}
DAY_OFFSETS = {"yesterday": -1, "today": 0, "tonight": 0, "tomorrow": 1, "tmrw": 1}
# These are other words too, unless a capital or a year says otherwise.
HOMONYMS = frozenset("may march mar dec sep sat sun wed mon".split())

# Cues that no word can equal: the text holds a digit, or four in a row.
HAS_DIGIT, HAS_YEAR = "0", "0000"

MONTH = f"(?P<month>{'|'.join(sorted(MONTHS, key=len, reverse=True))})"
WEEKDAY = f"(?P<weekday>{'|'.join(sorted(WEEKDAYS, key=len, reverse=True))})"
SEASON = f"(?P<season>{'|'.join(SEASONS)})"
YEAR = r"(?P<year>1[5-9]\d\d|2[01]\d\d)"
PART_OF_DAY = "(?:morning|afternoon|evening|night)"

# Not inside a name, path, version, address or call: `date.today()`, `backup-2024-03-09.sql`.
_START = r"(?<![\w/@#$=\\])(?<!\w\.)(?:(?<!\w-)|(?<=mid-))"
_END = r"(?![\w(@=%]|[./-]\w|[,:]\d{3}\b)"


def rule(
    pattern: str, resolve: Callable[[DateMatch], Period | None], cues: Iterable[str], *, relative: bool = True
) -> DateRule:
    """A space in `pattern` stands for any short run of white space."""
    spaced = pattern.replace(" ", r"[\s\xa0]{1,3}")
    return DateRule(f"(?ai){_START}(?:{spaced}){_END}", resolve, relative, frozenset(cues))


def is_homonym(found: DateMatch, group: str) -> bool:
    return found[group] in HOMONYMS and not found.match[group][0].isupper()


def follows(found: DateMatch, words: str) -> bool:
    """Whether one of `words`, a regex alternation, stands right before the match."""
    return re.search(rf"\b(?:{words})[\s-]+$", found.before[-32:], re.I) is not None


def precedes(found: DateMatch, words: str) -> bool:
    return re.match(rf"\s+(?:{words})\b", found.after, re.I) is not None


ROUTINES = frozenset(
    """backup billing cleaning demo deploy deployment gym invoice laundry maintenance meeting office patch pay
    payroll planning release remote retro review shipping standup""".split()
)
"""What comes round again: "the deploy day is Tuesday" names no one date."""
