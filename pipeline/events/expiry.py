"""Parses an expiry given as a duration from now or as a time."""

import re
from datetime import UTC, datetime, timedelta

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.fields import parse_time

_DURATION = r"([0-9]+(?:\.[0-9]+)?)\s*([a-z]+)"
"""Not compiled here, because the hook imports this module on every turn."""
_UNITS = {
    "seconds": timedelta(seconds=1),
    "minutes": timedelta(minutes=1),
    "hours": timedelta(hours=1),
    "days": timedelta(days=1),
    "weeks": timedelta(weeks=1),
    "years": timedelta(days=365),
}
"""Any prefix of a unit is accepted: `d`, `day`, `min`. A month has no fixed length, so `m` is minutes."""


def read_expiry(value: object, what: str = "expires") -> datetime:
    """The expiry time. Raises `InvalidInput` unless it is in the future."""
    now = datetime.now(UTC)
    if (end := _end(value, now, what)) <= now:
        raise InvalidInput(f"{what} must be in the future")
    return end


def parse_expiry(value: object, now: datetime | None = None) -> datetime | None:
    """The expiry of an event or a memory, if it has one. It may have passed, as when an event is sent late."""
    return None if value is None else _end(value, now or datetime.now(UTC), "expires")


def _end(value: object, now: datetime, what: str) -> datetime:
    duration: timedelta | None
    try:
        duration = value if isinstance(value, timedelta) else parse_duration(str(value))
        end = parse_time(value if duration is None else now + duration, what)
    except (InvalidInput, OverflowError):
        end = None
    if end is None:
        raise InvalidInput(
            f"{what} must be a duration, such as 15m, 12h or 30d, or a time, such as 2027-03-10T09:00:00Z"
        )
    return end


def parse_duration(text: str) -> timedelta | None:
    """None if the text is not a number and a unit."""
    if found := re.fullmatch(_DURATION, text.strip().lower()):
        for unit, length in _UNITS.items():
            if unit.startswith(found[2]):
                return float(found[1]) * length
    return None
