"""English dates counted from now: "three days ago", "in a week". Durations are no dates."""

import re
from datetime import date, timedelta

from afterturn.pipeline.reasoning.language import periods
from afterturn.pipeline.reasoning.language.date_rules import Reading
from afterturn.pipeline.reasoning.language.dates_en_words import (
    DAY_OFFSETS,
    OFFSETS,
    UNITS,
    follows,
    precedes,
    rule,
)
from afterturn.pipeline.reasoning.language.numerals import CARDINALS, COMPOUND
from afterturn.pipeline.reasoning.language.periods import Period

_NUMBERS = {word: number for word, number in CARDINALS.items() if number} | {"a": 1, "an": 1}
_ROUGH_NUMBERS = {"couple": 2, "few": 3, "several": 4}

_COUNT = (
    r"(?P<hedge>(?:about|roughly|almost|nearly|approximately|(?:just )?over|more than|less than) )?"
    rf"(?:(?:a )?(?P<rough>couple|few|several)(?: of)?"
    rf"|(?P<count>\d{{1,4}}|{COMPOUND}|{'|'.join(_NUMBERS)}))"
)
_SPAN = rf"{_COUNT} (?P<unit>{'|'.join(UNITS)})s?"
_UNIT_CUES = [unit + plural for unit in UNITS for plural in ("", "s")]


def _count(reading: Reading) -> int:
    if reading["rough"]:
        return _ROUGH_NUMBERS[reading["rough"]]
    return sum(_NUMBERS.get(word) or int(word) for word in reading["count"].replace("-", " ").split())


def _counted(reading: Reading, sign: int, start: date) -> Period | None:
    # The match is only the end of the number: "two hundred and five", "half a", "2 or 3", "1,500".
    if follows(reading, r"half|(?:hundred|thousand)(?: and)?") or re.search(r"\d,$", reading.before):
        return None
    unit, size = UNITS[reading["unit"]]
    period = unit(start, sign * size * _count(reading))
    return periods.around(period) if reading["rough"] or reading["hedge"] else period


def _ago(reading: Reading) -> Period | None:
    if reading["back"] and follows(reading, "go|goes|going|went|get|want|roll|look|set|pushed|moved"):
        return None
    return _counted(reading, -1, reading.today)


def _hours_ago(reading: Reading) -> Period:
    minutes = _count(reading) * (60 if reading["unit"] == "hour" else 1)
    return periods.day((reading.said_at - timedelta(minutes=minutes)).date())


def _from_now(reading: Reading) -> Period | None:
    start = periods.day(reading.today, DAY_OFFSETS.get(reading["start"], 0)).first
    sign = -1 if reading["ago"] else 1
    if reading["start"] != "now" and reading["unit"] == "week" and not reading["rough"]:
        return periods.day(start, sign * 7 * _count(reading))
    return _counted(reading, sign, start)


def _in_a_while(reading: Reading) -> Period | None:
    """ "We leave in three days" is a date; "we built it in three days" is a duration."""
    if not follows(reading, "in") or reading.tense == "past":
        return None
    if re.search(r"\b(?:first|once|twice|times|most|can|could|not|never)\b|n['’]t\b", reading.before, re.I):
        return None
    is_coming = reading.tense == "future" or re.search(
        r"(?:\b(?:is|are|starts|ends)|['’]s) in $", reading.before
    )
    return _counted(reading, 1, reading.today) if is_coming else None


def _window(reading: Reading) -> Period | None:
    """ "The past two weeks" ends today; "the last two weeks of term" does not."""
    is_counted = reading["count"] or reading["rough"]
    if precedes(reading, "of|before|after") or (reading["which"] == "next" and reading.tense == "past"):
        return None
    if not is_counted and reading["which"] != "past" and not follows(reading, "in|over|within|for|during"):
        return None
    if not is_counted and reading["unit"] == "day":
        return None
    unit, size = UNITS[reading["unit"]]
    offset = OFFSETS[reading["which"]] * size * (_count(reading) if is_counted else 1)
    if unit in (periods.month, periods.year):
        month = periods.month(reading.today, offset * (12 if unit is periods.year else 1))
        other = month.first.replace(day=min(reading.today.day, month.last.day))
    else:
        other = reading.today + timedelta(offset * (1 if unit is periods.day else 7))
    return Period(min(other, reading.today), max(other, reading.today), "vague")


RULES = (
    rule(rf"{_SPAN} (?:ago|(?P<back>back))", _ago, ["ago", "back"]),
    rule(rf"{_COUNT} (?P<unit>hour|minute)s? ago", _hours_ago, ["ago"]),
    rule(rf"{_SPAN} (?:from|(?P<ago>ago)) (?P<start>now|today|tomorrow|yesterday)", _from_now, _UNIT_CUES),
    rule(rf"{_SPAN}(?:['’]s? time)?", _in_a_while, _UNIT_CUES),
    rule(
        rf"the (?P<which>last|past|next|coming) (?:{_COUNT} )?(?P<unit>day|week|month|year)s?",
        _window,
        _UNIT_CUES,
    ),
)
