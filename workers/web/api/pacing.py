"""Keeping few threads at work at once.

Python runs one thread at a time, and each SQLite call hands over to another. Thirty recalls side by side therefore
take far more CPU than the same thirty one after another. So a request is held back until an earlier one ends,
turns out to be waiting (for a lock, the disk or a model), or has had its time.
"""

import asyncio
import time

_AT_WORK = 2
"""The second keeps the core busy while the first is handed to or from the event loop."""
_CHECK_SECONDS = 0.005
_IDLE_CPU_SHARE = 0.3
_LONGEST_SECONDS = 0.1


class Pacer:
    def __init__(self) -> None:
        self._places = asyncio.Semaphore(_AT_WORK)

    async def admit(self) -> "Place":
        await self._places.acquire()
        return Place(self._places)


class Place:
    """A request's place among those at work. It gives itself up if the request waits or takes long."""

    def __init__(self, places: asyncio.Semaphore) -> None:
        self._places = places
        self._since = time.monotonic()
        self._timer: asyncio.TimerHandle | None = None
        self._check_later()

    def leave(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
            self._places.release()

    def _check_later(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(_CHECK_SECONDS, self._check, time.process_time())

    def _check(self, cpu_seconds: float) -> None:
        idle = time.process_time() - cpu_seconds < _IDLE_CPU_SHARE * _CHECK_SECONDS
        if idle or time.monotonic() - self._since > _LONGEST_SECONDS:
            self.leave()
        else:
            self._check_later()
