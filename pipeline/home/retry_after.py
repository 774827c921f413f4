"""How long a server asks to be left alone. Standard library only: the hook imports this."""

import time
from email.utils import mktime_tz, parsedate_tz

LONGEST_SECONDS = 3600


def parse_retry_after(header: str) -> float | None:
    """By a `Retry-After` header."""
    if header.isdecimal():
        return min(float(header), LONGEST_SECONDS)
    date = parsedate_tz(header)
    return date and min(max(mktime_tz(date) - time.time(), 0), LONGEST_SECONDS)
