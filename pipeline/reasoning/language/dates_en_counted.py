"""English dates counted from now: "three days ago", "in a week". Durations are not dates."""

import re
from datetime import date, timedelta

from afterturn.pipeline.reasoning.language import periods
from afterturn.pipeline.reasoning.language.date_rules import DateMatch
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


def _count(found: DateMatch) -> int:
    if found["rough"]:
        return _ROUGH_NUMBERS[found["rough"]]
    return sum(_NUMBERS.get(word) or int(word) for word in found["count"].replace("-", " ").split())


def _counted(found: DateMatch, sign: int, start: date) -> Period | None:
    # The match is only the end of the number: "two hundred and five", "half a", "2 or 3", "1,500".
    if follows(found, r"half|(?:hundred|thousand)(?: and)?") or re.search(r"\d,$", found.before):
        return None
    unit, size = UNITS[found["unit"]]
    period = unit(start, sign * size * _count(found))
    return periods.around(period) if found["rough"] or found["hedge"] else period


def _ago(found: DateMatch) -> Period | None:
    if found["back"] and follows(found, "go|goes|going|went|get|want|roll|look|set|pushed|moved"):
        return None
    return _counted(found, -1, found.today)


def _hours_ago(found: DateMatch) -> Period:
    minutes = _count(found) * (60 if found["unit"] == "hour" else 1)
    return periods.day((found.said_at - timedelta(minutes=minutes)).date())


def _from_now(found: DateMatch) -> Period | None:
    start = periods.day(found.today, DAY_OFFSETS.get(found["start"], 0)).first
    sign = -1 if found["ago"] else 1
    if found["start"] != "now" and found["unit"] == "week" and not found["rough"]:
        return periods.day(start, sign * 7 * _count(found))
    return _counted(found, sign, start)


def _in_a_while(found: DateMatch) -> Period | None:
    """Reads "we leave in three days". In the past tense, as in "we built it in three days", it is a duration."""
    if not follows(found, "in") or found.tense == "past":
        return None
    if re.search(r"\b(?:first|once|twice|times|most|can|could|not|never)\b|n['’]t\b", found.before, re.I):
        return None
    is_coming = found.tense == "future" or re.search(r"(?:\b(?:is|are|starts|ends)|['’]s) in $", found.before)
    return _counted(found, 1, found.today) if is_coming else None


def _window(found: DateMatch) -> Period | None:
    """Reads a range that starts or ends today: "the past two weeks", but not "the last two weeks of term"."""
    is_counted = found["count"] or found["rough"]
    if precedes(found, "of|before|after") or (found["which"] == "next" and found.tense == "past"):
        return None
    if not is_counted and found["which"] != "past" and not follows(found, "in|over|within|for|during"):
        return None
    unit, size = UNITS[found["unit"]]
    offset = OFFSETS[found["which"]] * size * (_count(found) if is_counted else 1)
    if unit in (periods.month, periods.year):
        month = periods.month(found.today, offset * (12 if unit is periods.year else 1))
        other = month.first.replace(day=min(found.today.day, month.last.day))
    else:
        other = found.today + timedelta(offset * (1 if unit is periods.day else 7))
    return Period(min(other, found.today), max(other, found.today), "vague")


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
