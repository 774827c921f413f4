"""Finding the current turn in a framework's history."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Message = TypeVar("Message")


def prompt_span(messages: Sequence[Message], is_users: Callable[[Message], bool]) -> slice:
    """Where the latest prompt is: the user's last message, with those directly before it.

    The turn is everything from its start. If the user has said nothing, the slice is empty and starts at 0.
    """
    stop = len(messages)
    while stop and not is_users(messages[stop - 1]):
        stop -= 1
    start = stop
    while start and is_users(messages[start - 1]):
        start -= 1
    return slice(start, stop)
