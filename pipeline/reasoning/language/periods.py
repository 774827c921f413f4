"""Calendar arithmetic for dates in text. Weeks start on Monday; seasons are the northern ones.

A day that does not exist raises ValueError or OverflowError, which the grammar takes for "no date".
"""

from calendar import monthrange
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from typing import Literal, NamedTuple

Grain = Literal["day", "weekend", "week", "month", "season", "year", "vague"]
Tense = Literal["past", "future"]

SPRING, SUMMER, AUTUMN, WINTER = 3, 6, 9, 12  # The month in which each starts.


class Period(NamedTuple):
    first: date
    last: date
    grain: Grain


# A unit gives the period that lies a number of such units from the one that holds a day.
Unit = Callable[[date, int], Period]


def day(of: date, offset: int = 0) -> Period:
    moved = of + timedelta(offset)
    return Period(moved, moved, "day")


def week(of: date, offset: int = 0) -> Period:
    monday = of + timedelta(7 * offset - of.weekday())
    return Period(monday, monday + timedelta(6), "week")


def weekend(of: date, offset: int = 0) -> Period:
    sunday = week(of, offset).last
    return Period(sunday - timedelta(1), sunday, "weekend")


def month(of: date, offset: int = 0) -> Period:
    number, index = divmod(of.year * 12 + of.month - 1 + offset, 12)
    first = date(number, index + 1, 1)
    return Period(first, first.replace(day=monthrange(number, index + 1)[1]), "month")


def year(of: date, offset: int = 0) -> Period:
    return Period(date(of.year + offset, 1, 1), date(of.year + offset, 12, 31), "year")


def season(in_year: int, first_month: int) -> Period:
    first = date(in_year, first_month, 1)
    return Period(first, month(first, 2).last, "season")


def around(centre: Period) -> Period:
    """A day give or take two; a week, month or year give or take one. `centre_of` undoes it."""
    for unit, slack in _SLACK:
        if unit(centre.first, 0) == centre:
            return Period(unit(centre.first, -slack).first, unit(centre.first, slack).last, "vague")
    return centre


def centre_of(vague: Period) -> Period | None:
    """The period that `vague` lies around, or None if it is a plain range of days."""
    for unit, slack in _SLACK:
        with suppress(ValueError, OverflowError):
            if around(centre := unit(vague.first, slack)) == vague:
                return centre
    return None


def choose(nth: Callable[[int], Period], today: date, tense: Tense | None, *, current: bool = True) -> Period:
    """Which turn of a recurring period is meant: the latest, the coming, or with no tense the nearest.

    `nth(0)` is this week's or this year's. With `current` off, the turn that holds today is passed over.
    """
    turns = []
    for offset in range(-8, 9):  # 29 February can be eight years from the next.
        with suppress(ValueError, OverflowError):
            turns.append(nth(offset))
    return min(
        (
            turn
            for turn in turns
            if (current or not turn.first <= today <= turn.last)
            and not (tense == "past" and turn.first > today)
            and not (tense == "future" and turn.last < today)
        ),
        key=lambda turn: max(turn.first - today, today - turn.last),
    )


_SLACK: tuple[tuple[Unit, int], ...] = ((day, 2), (week, 1), (month, 1), (year, 1))
