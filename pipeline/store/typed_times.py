"""Dates and times as people type them in a file. What could mean two days is refused, not guessed."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.fields import parse_time

_LONGEST_CHARACTERS = 100
"""More than any spelling of a time takes. The parser is slow on long text."""
_EXAMPLE = "write it as 2027-03-04, or as 4 March 2027"
_FULL_YEAR = re.compile(r"(?<![\d:+])\d{4}(?!\d)")
_EAST_ASIAN_DATE = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일号]")
_SPACED_DOTS = re.compile(r"(?<=\d)\. (?=\d+\.|\d{4})")
_DASHES = re.compile("[\u2010-\u2015\u2212]")
_UTC_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT) ?(?=[+-]\d)")
_FILLERS = (datetime(2000, 1, 1), datetime(2004, 3, 15))
"""A date that comes out differently when its gaps are filled from each of these is not complete."""


def typed_date(text: str, what: str) -> date:
    return typed_time(text, what).date()


def typed_time(text: str, what: str) -> datetime:
    """Without an offset it is UTC, and without a time of day it is midnight."""
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        parsed = _spelled_out(text, what)
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def _spelled_out(text: str, what: str) -> datetime:
    # Imported here, because files that afterturn wrote itself never need it.
    from dateutil import parser  # type: ignore[import-untyped]

    unreadable = InvalidInput(f"{what} is not a date with a day, a month and a year; {_EXAMPLE}")
    if len(text) > _LONGEST_CHARACTERS:
        raise unreadable
    text = _DASHES.sub("-", " ".join(unicodedata.normalize("NFKC", text).upper().split()))
    with suppress(InvalidInput):
        if unix_or_iso := parse_time(text, what):
            return unix_or_iso
    text = _SPACED_DOTS.sub(".", _EAST_ASIAN_DATE.sub(r"\1-\2-\3 ", text))
    # dateutil reads UTC+1 as POSIX does, an hour behind UTC. People mean an hour ahead.
    text = _UTC_BEFORE_OFFSET.sub("", text)

    def offset(zone: str | None, seconds: int | None) -> timezone:
        if zone and seconds is None:
            raise InvalidInput(
                f"{what} is ambiguous: a zone's name may mean several; write one such as +01:00"
            )
        return timezone(timedelta(seconds=seconds or 0))

    def read(filler: datetime, *, day_first: bool = False) -> datetime:
        parsed: datetime = parser.parse(text, default=filler, dayfirst=day_first, tzinfos=offset)
        return parsed

    try:
        parsed, refilled = (read(filler) for filler in _FILLERS)
        # Nobody writes the day before the month after a year.
        day_first = parsed if _FULL_YEAR.match(text) else read(_FILLERS[0], day_first=True)
    except InvalidInput:
        raise
    except (ValueError, ArithmeticError):
        raise unreadable from None
    if parsed != refilled:
        raise unreadable
    if f"{parsed.year:04}" not in _FULL_YEAR.findall(text):
        raise InvalidInput(f"{what} is ambiguous: its year needs four digits; {_EXAMPLE}")
    if parsed != day_first:
        either = " or ".join(f"{day.day} {day:%B %Y}" for day in (day_first, parsed))
        raise InvalidInput(f"{what} is ambiguous: it may be {either}; write one of those")
    return parsed
