"""Calls to afterturn that an agent waits for only so long, and whose failures never reach it."""

import asyncio
import contextvars
import logging
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress

from afterturn.contracts.errors import AfterturnError

log = logging.getLogger("afterturn")

_THREADS = 32
# Two pools, so that reads which hang on a server cannot keep a turn from reaching the outbox.
_READERS = futures.ThreadPoolExecutor(_THREADS, "afterturn-read")
_WRITERS = futures.ThreadPoolExecutor(_THREADS, "afterturn-write")


def cause(error: Exception) -> str:
    """What may be logged of an error. Only afterturn's own messages are known to hold no conversation text."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) if isinstance(error, AfterturnError) else type(error).__name__


class Call:
    """Work that has been started on a thread, which sync and async code can both wait for."""

    def __init__(
        self,
        action: str,
        work: Callable[[], str],
        seconds: float,
        *,
        writes: bool = False,
        fallback: str = "",
    ) -> None:
        self._action = action
        self._seconds = seconds
        self._writes = writes
        self._fallback = fallback
        self._is_overdue = False
        pool = _WRITERS if writes else _READERS
        self._future = pool.submit(contextvars.copy_context().run, self._run, work)

    def wait(self) -> str:
        """The work's result, or the fallback if it failed or is late. The deadline is waited out only once."""
        if not self._is_overdue:
            futures.wait([self._future], self._seconds)
        return self._result()

    async def wait_async(self) -> str:
        # Not `wrap_future`, which would cancel a write along with the task, and fails if the loop has closed.
        loop, done = asyncio.get_running_loop(), asyncio.Event()

        def wake(_: object) -> None:
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(done.set)

        if not self._is_overdue:
            self._future.add_done_callback(wake)
            with suppress(TimeoutError):
                await asyncio.wait_for(done.wait(), self._seconds)
        return self._result()

    def _run(self, work: Callable[[], str]) -> str:
        if self._is_overdue and not self._writes:
            return self._fallback  # Nobody waits for it any more.
        try:
            return work()
        except Exception as error:  # noqa: BLE001 - the agent goes on, whatever is wrong with its memory
            log.warning("afterturn could not %s: %s", self._action, cause(error))
            return self._fallback

    def _result(self) -> str:
        if self._future.done():
            return self._future.result()
        if not self._is_overdue:
            self._is_overdue = True
            log.warning("afterturn took over %g s to %s, so the agent went on", self._seconds, self._action)
        return self._fallback
