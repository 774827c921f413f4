"""Parses the HTTP `Retry-After` header. Standard library only: the hook imports this."""

import time
from email.utils import mktime_tz, parsedate_tz

LONGEST_SECONDS = 3600
"""The cap on a requested wait, so that one bad header cannot stop work for days."""


def parse_retry_after(header: str) -> float | None:
    """The seconds to wait, from a number or an HTTP date. None if the header is neither."""
    if header.isdecimal():
        return min(float(header), LONGEST_SECONDS)
    date = parsedate_tz(header)
    return date and min(max(mktime_tz(date) - time.time(), 0), LONGEST_SECONDS)
