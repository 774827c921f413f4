"""English dates that name their month or year. Quantities, versions and ambiguous orders are no dates."""

import re
from datetime import date

from afterturn.pipeline.reasoning.language import periods
from afterturn.pipeline.reasoning.language.date_rules import Reading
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


def _day_number(reading: Reading) -> int:
    return int(reading["day"]) if reading["day"] else _ORDINALS.index(reading["ordinal"]) + 1


def _in_year(reading: Reading, year: int) -> Period:
    number = MONTHS.get(reading["month"]) or int(reading["month"])
    if not reading["day"] and not reading["ordinal"]:
        return periods.month(date(year, number, 1))
    unit = {"week": periods.week, "weekend": periods.weekend}.get(reading["whole"], periods.day)
    return unit(date(year, number, _day_number(reading)), 0)


def _dated(reading: Reading) -> Period | None:
    if follows(reading, _VERSION) and "." in reading.match[0]:
        return None
    return _in_year(reading, int(reading["year"]))


def _month_of_year(reading: Reading) -> Period | None:
    if is_homonym(reading, "month") and precedes(reading, _COUNTED):
        return None
    return _dated(reading)


def _in_relative_year(reading: Reading) -> Period:
    return _in_year(reading, reading.today.year + OFFSETS[reading["which"]])


def _numeric(reading: Reading) -> Period | None:
    """13/02/2024 and 02/13/2024 can be read one way only; 01/02/2024 cannot."""
    low, high = sorted((int(reading["one"]), int(reading["other"])))
    if (high <= 12 and low != high) or follows(reading, _VERSION):
        return None
    return periods.day(date(int(reading["year"]), low, high))


def _recurs(reading: Reading) -> bool:
    """Whether it is said of every year, so that no year may be put to it."""
    habit = r"\b(?:usually|always|often|never|annual\w*|yearly|(?:year|season) (?:starts|begins|ends|runs))\b"
    yearly = re.search(r"\b(?:every|each) year\b", reading.before + reading.after, re.I)
    return reading.tense != "past" and bool(yearly or re.search(habit, reading.before, re.I))


def _yearless_day(reading: Reading) -> Period | None:
    is_marked = reading["suffix"] or reading["of"] or follows(reading, "on|by|since|until|from")
    if (is_homonym(reading, "month") and not is_marked) or follows(reading, "every|each"):
        return None
    if _recurs(reading):
        return None
    if reading["month"] == "may" and precedes(reading, "be|have|not|also|need"):
        return None
    if not is_marked and (reading["ordinal"] or precedes(reading, "people|users|times|days|hours|years")):
        return None
    if not is_marked and len(reading["month"]) == 3 and re.match(r" +\d\d:\d\d\b", reading.after):
        return None  # A column of `ls -l` or of a system log.
    # With a year that is out of range, or on which the day does not exist, this is no date of this year.
    if re.match(r"\.?,? ?\d{4}\b", reading.after):
        return None
    return reading.yearless(lambda year: _in_year(reading, year))


def _month_alone(reading: Reading) -> Period | None:
    if not follows(reading, _BEFORE_MONTH) or re.match(r"['’]s|\.?,? ?\d| [A-Z][a-z]", reading.after):
        return None
    is_name_too = reading["month"] in ("jan", "april", "may", "june", "august")
    if is_name_too and reading.tense == "past" and follows(reading, "by"):
        return None
    if is_homonym(reading, "month") and (reading.after.strip(" ,") or not follows(reading, "in|since|until")):
        return None
    if _recurs(reading):
        return None
    return reading.yearless(lambda year: _in_year(reading, year))


def _day_alone(reading: Reading) -> Period | None:
    """ "On the 15th", but not "on the 15th floor" or "on the 15th of each month"."""
    ends_phrase = not re.match(r"\s*\w", reading.after) or precedes(reading, "at|and|but|to|for|with|so|we|i")
    if not ends_phrase or not follows(reading, "on|by|since|until|till"):
        return None
    if re.search(r"\b(?:every|each|monthly|usually|always)\b", reading.before + reading.after, re.I):
        return None

    def nth(offset: int) -> Period:
        return periods.day(periods.month(reading.today, offset).first.replace(day=int(reading["day"])))

    return periods.choose(nth, reading.today, reading.tense)


def _season(reading: Reading) -> Period | None:
    if precedes(reading, "[kmgt]i?b|px|users|points") or (
        reading["season"] == "fall" and reading["year"][2:] == "00" and not follows(reading, "in|since")
    ):
        return None
    return periods.season(int(reading["year"]), SEASONS[reading["season"]])


def _year(reading: Reading) -> Period | None:
    number = int(reading["year"])
    is_likely = 1950 < number < 2048 and number != 2000
    is_year = (
        reading["named"]
        or follows(reading, "in|since|during|early|late|mid|(?:end|start|beginning|middle|class) of")
        or (is_likely and follows(reading, r"(?:from|between|in) (?:19|20)\d\d (?:to|and|or)"))
        or (is_likely and follows(reading, "by|until|till|before|after|from|around|circa|as of"))
    )
    if not is_year or (not reading["named"] and precedes(reading, _COUNTED)):
        return None
    return periods.year(date(number, 1, 1))


def _between(reading: Reading) -> Period | None:
    first, last = (
        date(int(reading[f"year{n}"]), MONTHS[reading[f"month{n}"]], int(reading[f"day{n}"])) for n in "12"
    )
    return Period(first, last, "vague") if first <= last and follows(reading, "between") else None


def _days_of_one_month(reading: Reading) -> Period | None:
    first = _in_year(reading, int(reading["year"])).first
    last = first.replace(day=int(reading["until"]))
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
    rule(MONTH + _AND_YEAR, _month_of_year, [HAS_YEAR], relative=False),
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
