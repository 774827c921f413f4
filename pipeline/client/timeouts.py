"""How long a read may wait for a server."""

from afterturn.contracts.errors import InvalidInput

READ_SECONDS = 5
"""An agent's turn may be waiting, and a healthy server answers in a fraction of this."""
MODEL_SECONDS = 60
"""For a read in which the server may ask a model."""
WHOLE_STORE_SECONDS = 300
"""For writes and for `verify`: erasing, reverting or checking a large store is one request."""
_LONGEST_SECONDS = 86_400
"""A longer timeout, such as infinity, is cut to a day, since sockets and locks cannot wait for any length."""


def parse_timeout(timeout: object) -> float | None:
    if timeout is None:
        return None
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not timeout > 0:
        raise InvalidInput("timeout must be a number of seconds above 0")
    return min(timeout, _LONGEST_SECONDS)
