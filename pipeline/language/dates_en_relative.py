"""English dates that count from the moment of speaking. Habits and durations are no dates."""

import re
from datetime import date, timedelta

from afterturn.pipeline.language import periods
from afterturn.pipeline.language.date_rules import Reading
from afterturn.pipeline.language.dates_en_words import (
    MONTH,
    MONTHS,
    PART_OF_DAY,
    SEASON,
    SEASONS,
    WEEKDAY,
    WEEKDAYS,
    follows,
    is_homonym,
    precedes,
    rule,
)
from afterturn.pipeline.language.periods import Period, Tense, Unit

_SMALL = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen""".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_NUMBERS = (
    {word: number for number, word in enumerate(_SMALL, 1)}
    | {word: 10 * number for number, word in enumerate(_TENS, 2)}
    | {"a": 1, "an": 1}
)
_ROUGH_NUMBERS = {"couple": 2, "few": 3, "several": 4}
# Each is a number of some plainer unit.
_UNITS: dict[str, tuple[Unit, int]] = {
    "day": (periods.day, 1),
    "night": (periods.day, 1),
    "week": (periods.week, 1),
    "weekend": (periods.weekend, 1),
    "fortnight": (periods.week, 2),
    "month": (periods.month, 1),
    "year": (periods.year, 1),
    "decade": (periods.year, 10),
}
_OFFSETS = {"last": -1, "past": -1, "this": 0, "coming": 1, "next": 1}
_DAY_OFFSETS = {"yesterday": -1, "today": 0, "tonight": 0, "tomorrow": 1, "tmrw": 1}

_COUNT = (
    r"(?P<hedge>(?:about|roughly|almost|nearly|approximately|(?:just )?over|more than|less than) )?"
    rf"(?:(?:a )?(?P<rough>couple|few|several)(?: of)?"
    rf"|(?P<count>\d{{1,4}}|(?:{'|'.join(_TENS)})(?:-| )(?:{'|'.join(_SMALL[:9])})|{'|'.join(_NUMBERS)}))"
)
_SPAN = rf"{_COUNT} (?P<unit>{'|'.join(_UNITS)})s?"
_UNIT_CUES = [unit + plural for unit in _UNITS for plural in ("", "s")]
_WHICH = r"(?:(?:earlier|later) )?(?:this (?=past|coming|last|next))?(?P<which>last|past|this|coming|next)"
_WHICH_CUES = ("last", "this", "next")
_PART = f"(?: {PART_OF_DAY})?"
_DETERMINERS = "the|a|an|my|your|his|our|their|its|every|each|any|very|one|other|first|second|third"


def _count(reading: Reading) -> int:
    if reading["rough"]:
        return _ROUGH_NUMBERS[reading["rough"]]
    return sum(_NUMBERS.get(word) or int(word) for word in reading["count"].replace("-", " ").split())


def _counted(reading: Reading, sign: int, start: date) -> Period | None:
    # The match is only the end of the number: "two hundred and five", "half a", "2 or 3", "1,500".
    if follows(reading, r"half|(?:hundred|thousand)(?: and)?") or re.search(r"\d,$", reading.before):
        return None
    unit, size = _UNITS[reading["unit"]]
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
    start = periods.day(reading.today, _DAY_OFFSETS.get(reading["start"], 0)).first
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
    unit, size = _UNITS[reading["unit"]]
    offset = _OFFSETS[reading["which"]] * size * (_count(reading) if is_counted else 1)
    if unit in (periods.month, periods.year):
        month = periods.month(reading.today, offset * (12 if unit is periods.year else 1))
        other = month.first.replace(day=min(reading.today.day, month.last.day))
    else:
        other = reading.today + timedelta(offset * (1 if unit is periods.day else 7))
    return Period(min(other, reading.today), max(other, reading.today), "vague")


def _named_day(reading: Reading) -> Period | None:
    if follows(reading, "usa|a|better|brighter|no"):
        return None
    offset = _DAY_OFFSETS[reading["name"]]
    return periods.day(reading.today, offset * 2 if reading["beyond"] else offset)


def _is_deictic(reading: Reading) -> bool:
    """ "Last week" counts from now; "my last week" and "last week of term" do not."""
    if reading["which"] in ("past", "coming") and "this" not in reading.match[0].lower():
        return False
    return not (reading["which"] != "this" and (follows(reading, _DETERMINERS) or precedes(reading, "of")))


def _part_of_today(reading: Reading) -> Period | None:
    return periods.day(reading.today, -1 if reading["which"] else 0) if _is_deictic(reading) else None


def _adjacent(reading: Reading) -> Period | None:
    if not _is_deictic(reading) or is_homonym(reading, "weekday"):
        return None
    if reading["unit"] == "weekend" and reading["which"] in ("this", "coming"):
        return reading.this_weekend()
    period = _UNITS[reading["unit"]][0](reading.today, _OFFSETS[reading["which"]])
    return periods.day(period.first, WEEKDAYS[reading["weekday"]]) if reading["weekday"] else period


def _recurring(reading: Reading) -> Period | None:
    """Last, this or next weekday, month or season."""
    if not _is_deictic(reading) or is_homonym(reading, "weekday") or is_homonym(reading, "month"):
        return None
    if reading["season"] == "spring" and precedes(reading, "boot|framework|app|bean|project"):
        return None
    today, offset = reading.today, _OFFSETS[reading["which"]]

    def nth(n: int) -> Period:
        if reading["weekday"]:
            return periods.day(periods.week(today, n).first, WEEKDAYS[reading["weekday"]])
        if reading["month"]:
            return periods.month(date(today.year + n, MONTHS[reading["month"]], 1))
        return periods.season(today.year + n, SEASONS[reading["season"]])

    if reading["weekday"] and reading["which"] == "next":
        return nth(1)
    if offset:
        return periods.choose(nth, today, "past" if offset < 0 else "future", current=False)
    tense: Tense | None = reading.tense or ("future" if reading["weekday"] else None)
    return periods.choose(nth, today, tense)


def _weekday(reading: Reading) -> Period | None:
    is_placed = follows(reading, "on|by|since|until|till|before|after|from|for|due")
    if is_homonym(reading, "weekday") or not (is_placed or reading["weekday"].endswith("day")):
        return None
    if follows(
        reading, f"{_DETERMINERS}|last|next|that|following|previous|black|good|cyber|easter|favou?rite"
    ):
        return None
    # One of a list or range of weekdays is a timetable: "Monday to Friday", "every Monday and Friday".
    joint = r"\s*(?:to|through|thru|and|or|[-–/,&])\s*"
    if re.match(rf"{joint}{WEEKDAY}\b|,? (?:the )?\d\d?(?:st|nd|rd|th)\b", reading.after, re.I):
        return None
    is_move = re.search(r"\b(?:moved?|pushed|changed?|rescheduled?|postponed?)\b", reading.before, re.I)
    if not is_move and re.search(rf"\b{WEEKDAY}s?{joint}(?:and )?$", reading.before, re.I):
        return None
    if precedes(reading, "mornings|afternoons|evenings|nights|school") or not (is_placed or reading.tense):
        return None
    return reading.weekday(WEEKDAYS[reading["weekday"]])


def _the_weekend(reading: Reading) -> Period | None:
    if not reading.tense or not follows(reading, "over|during|at|on|for") or precedes(reading, "of"):
        return None
    return reading.this_weekend()


RULES = (
    rule(
        r"(?:(?P<beyond>(?:the )?day (?:before(?= yesterday)|after(?= tomorrow)) )|(?:earlier|later) )?"
        rf"(?P<name>{'|'.join(_DAY_OFFSETS)}){_PART}",
        _named_day,
        _DAY_OFFSETS,
    ),
    rule(
        r"(?:(?:earlier|later) )?this (?:morning|afternoon|evening)|(?P<which>last) night",
        _part_of_today,
        _WHICH_CUES,
    ),
    rule(
        r"the other (?:day|night)", lambda reading: periods.around(periods.day(reading.today, -3)), ["other"]
    ),
    rule(rf"{_SPAN} (?:ago|(?P<back>back))", _ago, ["ago", "back"]),
    rule(rf"{_COUNT} (?P<unit>hour|minute)s? ago", _hours_ago, ["ago"]),
    rule(rf"{_SPAN} (?:from|(?P<ago>ago)) (?P<start>now|today|tomorrow|yesterday)", _from_now, _UNIT_CUES),
    rule(rf"{_SPAN}(?:['’]s? time)?", _in_a_while, _UNIT_CUES),
    rule(
        rf"the (?P<which>last|past|next|coming) (?:{_COUNT} )?(?P<unit>day|week|month|year)s?(?<!the\snext\sday)(?<!the\slast\sday)",
        _window,
        _UNIT_CUES,
    ),
    rule(rf"{_WHICH} (?P<unit>weekend|week|month|year)", _adjacent, _WHICH_CUES),
    rule(rf"{WEEKDAY},? (?:of )?{_WHICH} (?P<unit>week)", _adjacent, ["week"]),
    rule(rf"{_WHICH} (?P<unit>week),? on {WEEKDAY}", _adjacent, ["week"]),
    rule(
        r"the (?P<unit>weekend|week|month|year) (?:before last|after (?P<next>next))(?! (?:week|month|year))",
        lambda reading: _UNITS[reading["unit"]][0](reading.today, 2 if reading["next"] else -2),
        ["last", "next"],
    ),
    rule(rf"{_WHICH} (?:{WEEKDAY}{_PART}|{MONTH}|{SEASON})", _recurring, _WHICH_CUES),
    rule(WEEKDAY + _PART, _weekday, WEEKDAYS),
    rule("the weekend", _the_weekend, ["weekend"]),
)
