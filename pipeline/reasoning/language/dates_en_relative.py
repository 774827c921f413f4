"""English dates named from now: "yesterday", "last week", "on Friday". Habits are no dates."""

import re
from datetime import date

from afterturn.pipeline.reasoning.language import periods
from afterturn.pipeline.reasoning.language.date_rules import Reading
from afterturn.pipeline.reasoning.language.dates_en_words import (
    DAY_OFFSETS,
    MONTH,
    MONTHS,
    OFFSETS,
    PART_OF_DAY,
    ROUTINES,
    SEASON,
    SEASONS,
    UNITS,
    WEEKDAY,
    WEEKDAYS,
    follows,
    is_homonym,
    precedes,
    rule,
)
from afterturn.pipeline.reasoning.language.periods import Period

_WHICH = r"(?:(?:earlier|later) )?(?:this (?=past|coming|last|next))?(?P<which>last|past|this|coming|next)"
_WHICH_CUES = ("last", "this", "next")
_PART = f"(?: {PART_OF_DAY})?"
_DAY_OF_A_ROUTINE = re.compile(
    rf"\b(?:{'|'.join(sorted(ROUTINES))}) day (?:is |(?:has )?(?:moved |changed )?(?:from \w+ )?to )(?:now |on )*$",
    re.I,
)
_DETERMINERS = "the|a|an|my|your|his|our|their|its|every|each|any|very|other|first|second|third"


def _named_day(reading: Reading) -> Period | None:
    if follows(reading, "usa|a|better|brighter|no"):
        return None
    offset = DAY_OFFSETS[reading["name"]]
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
    period = UNITS[reading["unit"]][0](reading.today, OFFSETS[reading["which"]])
    return periods.day(period.first, WEEKDAYS[reading["weekday"]]) if reading["weekday"] else period


def _recurring(reading: Reading) -> Period | None:
    """Last, this or next weekday, month or season."""
    if not _is_deictic(reading) or is_homonym(reading, "weekday") or is_homonym(reading, "month"):
        return None
    if reading["season"] == "spring" and precedes(reading, "boot|framework|app|bean|project"):
        return None
    today, offset = reading.today, OFFSETS[reading["which"]]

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
    if reading.tense or reading["weekday"] or reading["season"] == "winter":
        return periods.choose(nth, today, reading.tense or ("future" if reading["weekday"] else None))
    return nth(0)


def _weekday(reading: Reading) -> Period | None:
    is_placed = follows(reading, "on|by|since|until|till|before|after|from|for|due|starts|starting|ends")
    if is_homonym(reading, "weekday") or not (is_placed or reading["weekday"].endswith("day")):
        return None
    if follows(
        reading, f"{_DETERMINERS}|last|next|that|following|previous|black|good|cyber|easter|favou?rite"
    ):
        return None
    if _DAY_OF_A_ROUTINE.search(reading.before):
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
        rf"(?P<name>{'|'.join(DAY_OFFSETS)}){_PART}",
        _named_day,
        DAY_OFFSETS,
    ),
    rule(
        r"(?:(?:earlier|later) )?this (?:morning|afternoon|evening)|(?P<which>last) night",
        _part_of_today,
        _WHICH_CUES,
    ),
    rule(
        r"the other (?:day|night)", lambda reading: periods.around(periods.day(reading.today, -3)), ["other"]
    ),
    rule(rf"{_WHICH} (?P<unit>weekend|week|month|year)", _adjacent, _WHICH_CUES),
    rule(rf"{WEEKDAY},? (?:of )?{_WHICH} (?P<unit>week)", _adjacent, ["week"]),
    rule(rf"{_WHICH} (?P<unit>week),? on {WEEKDAY}", _adjacent, ["week"]),
    rule(
        r"the (?P<unit>weekend|week|month|year) (?:before last|after (?P<next>next))(?! (?:week|month|year))",
        lambda reading: UNITS[reading["unit"]][0](reading.today, 2 if reading["next"] else -2),
        ["last", "next"],
    ),
    rule(rf"{_WHICH} (?:{WEEKDAY}{_PART}|{MONTH}|{SEASON})", _recurring, _WHICH_CUES),
    rule(WEEKDAY + _PART, _weekday, WEEKDAYS),
    rule("the weekend", _the_weekend, ["weekend"]),
)
