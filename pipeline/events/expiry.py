"""Parses an expiry given as a duration from now or as a time."""

import re
from datetime import UTC, datetime, timedelta

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.fields import parse_time

_DURATION = re.compile(r"([0-9]+(?:\.[0-9]+)?)\s*([a-z]+)")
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
    try:
        end = now + duration if (duration := _duration(str(value))) is not None else parse_time(value, what)
    except (InvalidInput, OverflowError):
        end = None
    if end is None:
        raise InvalidInput(
            f"{what} must be a duration, such as 15m, 12h or 30d, or a time, such as 2027-03-10T09:00:00Z"
        )
    if end <= now:
        raise InvalidInput(f"{what} must be in the future")
    return end


def _duration(text: str) -> timedelta | None:
    if found := _DURATION.fullmatch(text.strip().lower()):
        for unit, length in _UNITS.items():
            if unit.startswith(found[2]):
                return float(found[1]) * length
    return None
