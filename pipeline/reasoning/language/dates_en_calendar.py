"""English dates that name their month or year. Quantities, versions and ambiguous forms are skipped."""

import re
from datetime import date

from afterturn.pipeline.reasoning.language import periods
from afterturn.pipeline.reasoning.language.date_rules import DateMatch
from afterturn.pipeline.reasoning.language.dates_en_words import (
    HAS_DIGIT,
    HAS_YEAR,
    MONTH,
    MONTHS,
    OFFSETS,
    SEASON,
    SEASONS,
    WEEKDAY,
    YEAR,
    follows,
    is_homonym,
    precedes,
    rule,
)
from afterturn.pipeline.reasoning.language.numerals import ORDINALS
from afterturn.pipeline.reasoning.language.periods import Period

_ORDINALS = [*ORDINALS, *(f"twenty-{word}" for word in ORDINALS[:9]), "thirtieth", "thirty-first"]
_DAY = rf"(?:(?P<day>[0-3]?\d)(?P<suffix>st|nd|rd|th)?|(?P<ordinal>{'|'.join(_ORDINALS)}))"
_LEAD = rf"(?:(?:the (?P<whole>week|weekend) of )|{WEEKDAY}\.?,? )?"
_DAY_MONTH = rf"{_LEAD}(?:the )?{_DAY} (?P<of>of )?{MONTH}"
_MONTH_DAY = rf"{_LEAD}{MONTH}\.? (?:the )?{_DAY}(?!:\d)"
_AND_YEAR = rf"\.?(?:,? (?:of )?|,){YEAR}"
_WHICH_YEAR = r",? (?:of )?(?P<which>last|this|next) year"
_VERSION = "version|v|ver"
_TIME = r"(?:T\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[+-]\d\d:?\d\d)?)?"
_COUNTED = (
    r"(?!(?:as|is|was|has|this|his|its|us|plus|thanks|perhaps|always|things)\b)[a-z]*[a-rt-z]s"
    r"|[kmgt]i?b|px|k|m|s|sec|min|rpm|usd|eur|people|of|different|more|other"
)
_BEFORE_MONTH = (
    "in|since|until|till|during|by|before|after|through|around|early|late|mid|(?:end|start|beginning) of"
)


def _day_number(found: DateMatch) -> int:
    return int(found["day"]) if found["day"] else _ORDINALS.index(found["ordinal"]) + 1


def _in_year(found: DateMatch, year: int) -> Period:
    number = MONTHS.get(found["month"]) or int(found["month"])
    if not found["day"] and not found["ordinal"]:
        return periods.month(date(year, number, 1))
    unit = {"week": periods.week, "weekend": periods.weekend}.get(found["whole"], periods.day)
    return unit(date(year, number, _day_number(found)), 0)


def _dated(found: DateMatch) -> Period | None:
    if follows(found, _VERSION) and "." in found.match[0]:
        return None
    return _in_year(found, int(found["year"]))


def _in_relative_year(found: DateMatch) -> Period:
    return _in_year(found, found.today.year + OFFSETS[found["which"]])


def _numeric(found: DateMatch) -> Period | None:
    """13/02/2024 and 02/13/2024 can be read one way only; 01/02/2024 cannot."""
    low, high = sorted((int(found["one"]), int(found["other"])))
    if (high <= 12 and low != high) or follows(found, _VERSION):
        return None
    return periods.day(date(int(found["year"]), low, high))


def _recurs(found: DateMatch) -> bool:
    """Whether it is said of every year, so that no year may be put to it."""
    habit = r"\b(?:usually|always|often|never|annual\w*|yearly|(?:year|season) (?:starts|begins|ends|runs))\b"
    yearly = re.search(r"\b(?:every|each) year\b", found.before + found.after, re.I)
    return found.tense != "past" and bool(yearly or re.search(habit, found.before, re.I))


def _yearless_day(found: DateMatch) -> Period | None:
    is_marked = found["suffix"] or found["of"] or follows(found, "on|by|since|until|from")
    if (is_homonym(found, "month") and not is_marked) or follows(found, "every|each"):
        return None
    if _recurs(found):
        return None
    if not is_marked and len(found["month"]) == 3 and re.match(r" +\d\d:\d\d\b", found.after):
        return None  # A column of `ls -l` or of a system log.
    # With a year that is out of range, or on which the day does not exist, this is no date of this year.
    if re.match(r"\.?,? ?\d{4}\b", found.after):
        return None
    return found.yearless(lambda year: _in_year(found, year))


def _month_alone(found: DateMatch) -> Period | None:
    if not follows(found, _BEFORE_MONTH) or re.match(r"['’]s|\.?,? ?\d| [A-Z][a-z]", found.after):
        return None
    if is_homonym(found, "month") and (found.after.strip(" ,") or not follows(found, "in|since|until")):
        return None
    if _recurs(found):
        return None
    return found.yearless(lambda year: _in_year(found, year))


def _day_alone(found: DateMatch) -> Period | None:
    """Reads "on the 15th", but not "on the 15th floor" or "on the 15th of each month"."""
    ends_phrase = not re.match(r"\s*\w", found.after) or precedes(found, "at|and|but|to|for|with|so|we|i")
    if not ends_phrase or not follows(found, "on|by|since|until|till"):
        return None
    if re.search(r"\b(?:every|each|monthly|usually|always)\b", found.before + found.after, re.I):
        return None

    def nth(offset: int) -> Period:
        return periods.day(periods.month(found.today, offset).first.replace(day=int(found["day"])))

    return periods.choose(nth, found.today, found.tense)


def _season(found: DateMatch) -> Period:
    return periods.season(int(found["year"]), SEASONS[found["season"]])


def _year(found: DateMatch) -> Period | None:
    number = int(found["year"])
    # Round numbers and powers of two are more often quantities than years.
    is_likely = 1950 < number < 2048 and number != 2000
    is_year = (
        found["named"]
        or follows(found, "in|since|during|early|late|mid|(?:end|start|beginning|middle|class) of")
        or (is_likely and follows(found, r"(?:from|between|in) (?:19|20)\d\d (?:to|and|or)"))
        or (is_likely and follows(found, "by|until|till|before|after|from|around|circa|as of"))
    )
    if not is_year or (not found["named"] and precedes(found, _COUNTED)):
        return None
    return periods.year(date(number, 1, 1))


def _between(found: DateMatch) -> Period | None:
    first, last = (
        date(int(found[f"year{n}"]), MONTHS[found[f"month{n}"]], int(found[f"day{n}"])) for n in "12"
    )
    return Period(first, last, "vague") if first <= last and follows(found, "between") else None


def _days_of_one_month(found: DateMatch) -> Period | None:
    first = _in_year(found, int(found["year"])).first
    last = first.replace(day=int(found["until"]))
    return Period(first, last, "vague") if first < last else None


_DAYS = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?[-–](?P<until>[0-3]?\d)(?:st|nd|rd|th)?"
_FULL_DAY = rf"(?P<day>\d\d?) {MONTH} {YEAR}"

RULES = (
    rule(
        rf"{YEAR}(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?){_TIME}",
        _dated,
        [HAS_YEAR],
        relative=False,
    ),
    rule(
        rf"(?P<one>\d\d?)(?P<mark>[-/.])(?P<other>\d\d?)(?P=mark){YEAR}", _numeric, [HAS_YEAR], relative=False
    ),
    rule(rf"(?P<day>\d\d?)[-/]{MONTH}[-/]{YEAR}", _dated, [HAS_YEAR], relative=False),
    rule(rf"{YEAR}(?:-| ){MONTH}(?:-| ){_DAY}", _dated, [HAS_YEAR], relative=False),
    rule(_DAY_MONTH + _AND_YEAR, _dated, [HAS_YEAR], relative=False),
    rule(_MONTH_DAY + _AND_YEAR, _dated, [HAS_YEAR], relative=False),
    rule(MONTH + _AND_YEAR, _dated, [HAS_YEAR], relative=False),
    rule(rf"(?:the )?{SEASON} (?:of )?{YEAR}(?:[–/-]\d\d(?:\d\d)?)?", _season, [HAS_YEAR], relative=False),
    rule(rf"(?P<named>the year )?{YEAR}", _year, [HAS_YEAR], relative=False),
    rule(" and ".join(_FULL_DAY.replace(">", f"{n}>") for n in "12"), _between, ["between"], relative=False),
    rule(rf"{MONTH}\.? {_DAYS}{_AND_YEAR}", _days_of_one_month, [HAS_YEAR], relative=False),
    rule(rf"{_DAYS} {MONTH}{_AND_YEAR}", _days_of_one_month, [HAS_YEAR], relative=False),
    rule(_DAY_MONTH + _WHICH_YEAR, _in_relative_year, ["year"]),
    rule(_MONTH_DAY + _WHICH_YEAR, _in_relative_year, ["year"]),
    rule(MONTH + _WHICH_YEAR, _in_relative_year, ["year"]),
    rule(_DAY_MONTH, _yearless_day, MONTHS),
    rule(_MONTH_DAY, _yearless_day, MONTHS),
    rule(MONTH, _month_alone, MONTHS),
    rule(r"the (?P<day>[0-3]?\d)(?:st|nd|rd|th)", _day_alone, [HAS_DIGIT]),
)
