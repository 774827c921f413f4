"""Helpers for polling loops: a sleep that can be cancelled, and progress messages without repeats."""

import threading
import time
from collections.abc import Callable, Iterable
from contextvars import ContextVar

from afterturn.contracts.errors import WaitTimeout

abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)
"""An event that is set when the caller has gone, such as an HTTP client that disconnected."""


def pause(seconds: float) -> None:
    """Sleep between two polls. Raises `WaitTimeout` if the wait is abandoned."""
    if (gone := abandoned.get()) is None:
        time.sleep(seconds)
    elif gone.wait(seconds):
        raise WaitTimeout("the wait was cancelled, and the work stays queued")


def report_once(say: Callable[[str], None]) -> Callable[[Iterable[str]], None]:
    """Wrap `say` in a function that takes a list of messages and passes on only the new ones."""
    told: set[str] = set()

    def tell(obstacles: Iterable[str]) -> None:
        for obstacle in obstacles:
            if obstacle not in told:
                told.add(obstacle)
                say(obstacle)

    return tell
