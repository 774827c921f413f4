"""English dates relative to now: "yesterday", "last week", "on Friday". Habits, such as "on Fridays", are not dates."""

import re
from datetime import date

from afterturn.pipeline.reasoning.language import periods
from afterturn.pipeline.reasoning.language.date_rules import DateMatch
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


def _named_day(found: DateMatch) -> Period:
    offset = DAY_OFFSETS[found["name"]]
    return periods.day(found.today, offset * 2 if found["beyond"] else offset)


def _counts_from_now(found: DateMatch) -> bool:
    """Whether it counts from now, as "last week" does. "My last week" and "last week of term" do not."""
    if found["which"] in ("past", "coming") and "this" not in found.match[0].lower():
        return False
    return not (found["which"] != "this" and (follows(found, _DETERMINERS) or precedes(found, "of")))


def _part_of_today(found: DateMatch) -> Period | None:
    return periods.day(found.today, -1 if found["which"] else 0) if _counts_from_now(found) else None


def _adjacent(found: DateMatch) -> Period | None:
    if not _counts_from_now(found):
        return None
    if found["unit"] == "weekend" and found["which"] in ("this", "coming"):
        return found.this_weekend()
    period = UNITS[found["unit"]][0](found.today, OFFSETS[found["which"]])
    return periods.day(period.first, WEEKDAYS[found["weekday"]]) if found["weekday"] else period


def _recurring(found: DateMatch) -> Period | None:
    """Last, this or next weekday, month or season."""
    if not _counts_from_now(found) or is_homonym(found, "weekday") or is_homonym(found, "month"):
        return None
    if found["month"] and re.match(r" \d", found.after):
        return None  # A day or a year follows, which the calendar rules read.
    today, offset = found.today, OFFSETS[found["which"]]

    def nth(n: int) -> Period:
        if found["weekday"]:
            return periods.day(periods.week(today, n).first, WEEKDAYS[found["weekday"]])
        if found["month"]:
            return periods.month(date(today.year + n, MONTHS[found["month"]], 1))
        return periods.season(today.year + n, SEASONS[found["season"]])

    if found["weekday"] and found["which"] == "next":
        return nth(1)
    if offset:
        return periods.choose(nth, today, "past" if offset < 0 else "future", current=False)
    if found.tense or found["weekday"] or found["season"] == "winter":
        return periods.choose(nth, today, found.tense or ("future" if found["weekday"] else None))
    return nth(0)


def _weekday(found: DateMatch) -> Period | None:
    is_placed = follows(found, "on|by|since|until|till|before|after|from|for|due|starts|starting|ends")
    if is_homonym(found, "weekday") or not (is_placed or found["weekday"].endswith("day")):
        return None
    if follows(found, f"{_DETERMINERS}|last|next|that|following|previous|black|good|cyber|easter|favou?rite"):
        return None
    if _DAY_OF_A_ROUTINE.search(found.before):
        return None
    # One of a list or range of weekdays is a timetable: "Monday to Friday", "every Monday and Friday".
    joint = r"\s*(?:to|through|thru|and|or|[-–/,&])\s*"
    if re.match(rf"{joint}{WEEKDAY}\b|,? (?:the )?\d\d?(?:st|nd|rd|th)\b", found.after, re.I):
        return None
    is_move = re.search(r"\b(?:moved?|pushed|changed?|rescheduled?|postponed?)\b", found.before, re.I)
    if not is_move and re.search(rf"\b{WEEKDAY}s?{joint}(?:and )?$", found.before, re.I):
        return None
    if precedes(found, "mornings|afternoons|evenings|nights|school") or not (is_placed or found.tense):
        return None
    return found.weekday(WEEKDAYS[found["weekday"]])


def _the_weekend(found: DateMatch) -> Period | None:
    if not found.tense or not follows(found, "over|during|at|on|for") or precedes(found, "of"):
        return None
    return found.this_weekend()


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
    rule(r"the other (?:day|night)", lambda found: periods.around(periods.day(found.today, -3)), ["other"]),
    rule(rf"{_WHICH} (?P<unit>weekend|week|month|year)", _adjacent, _WHICH_CUES),
    rule(rf"{WEEKDAY},? (?:of )?{_WHICH} (?P<unit>week)", _adjacent, ["week"]),
    rule(rf"{_WHICH} (?P<unit>week),? on {WEEKDAY}", _adjacent, ["week"]),
    rule(rf"{_WHICH} (?:{WEEKDAY}{_PART}|{MONTH}|{SEASON})", _recurring, _WHICH_CUES),
    rule(WEEKDAY + _PART, _weekday, WEEKDAYS),
    rule("the weekend", _the_weekend, ["weekend"]),
)
