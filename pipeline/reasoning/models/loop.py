"""Requests run on one event loop per process, while callbacks run on the thread that asked.

The loop outlives each ask, so connections are reused. A forked child starts its own.
"""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

Result = TypeVar("Result")

# A parent's loop stays referenced in a child: closing it there would unregister the parent's sockets.
_loops: dict[int, asyncio.AbstractEventLoop] = {}


def _loop() -> asyncio.AbstractEventLoop:
    process = os.getpid()
    if process not in _loops:
        # No lock, since a fork could copy it while held.
        fresh = asyncio.new_event_loop()
        if _loops.setdefault(process, fresh) is fresh:
            threading.Thread(target=fresh.run_forever, name="afterturn-model", daemon=True).start()
        else:
            fresh.close()
    return _loops[process]


class Caller:
    """The thread that waits for a coroutine, and runs its callbacks meanwhile."""

    def __init__(self) -> None:
        self._callbacks: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()

    def wait_for(self, work: Coroutine[Any, Any, Result]) -> Result:
        """Whatever a callback or a signal handler raises here cancels the work."""
        running = asyncio.run_coroutine_threadsafe(work, _loop())
        running.add_done_callback(lambda _: self._callbacks.put(None))
        try:
            while queued := self._callbacks.get():
                callback, outcome = queued
                if outcome.set_running_or_notify_cancel():
                    outcome.set_result(callback())
            return running.result()
        finally:
            running.cancel()

    async def run(self, callback: Callable[[], Result]) -> Result:
        outcome: Future[Result] = Future()
        self._callbacks.put((callback, outcome))
        return await asyncio.wrap_future(outcome)
