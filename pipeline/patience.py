"""A wait that runs on a thread ends when whoever asked for it has gone."""

import threading
import time
from contextvars import ContextVar

from afterturn.contracts.errors import WaitTimeout

abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def pause(seconds: float) -> None:
    """Between two looks at what is waited for."""
    if (gone := abandoned.get()) is None:
        time.sleep(seconds)
    elif gone.wait(seconds):
        raise WaitTimeout("the wait was cancelled, and the work stays queued")
