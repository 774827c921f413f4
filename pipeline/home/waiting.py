"""What waits share: each says once what holds it up, and ends when whoever asked for it has gone."""

import threading
import time
from collections.abc import Callable, Iterable
from contextvars import ContextVar

from afterturn.contracts.errors import WaitTimeout

abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def pause(seconds: float) -> None:
    """Between two looks at what is waited for."""
    if (gone := abandoned.get()) is None:
        time.sleep(seconds)
    elif gone.wait(seconds):
        raise WaitTimeout("the wait was cancelled, and the work stays queued")


def report_once(say: Callable[[str], None]) -> Callable[[Iterable[str]], None]:
    """A function that says those of the obstacles which it has not said before."""
    told: set[str] = set()

    def tell(obstacles: Iterable[str]) -> None:
        for obstacle in obstacles:
            if obstacle not in told:
                told.add(obstacle)
                say(obstacle)

    return tell
