"""Starting reads one after another, for as long as they keep the process computing.

Python runs one thread at a time, and each SQLite call hands over to another. Thirty recalls side by side therefore
take far more CPU than the same thirty in a row. So a read is held back until the one before it ends, turns out to
be waiting (for the disk, an embedder or a model), or has had its time.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_CHECK_SECONDS = 0.005
_IDLE_CPU_SHARE = 0.3
_LONGEST_SECONDS = 0.05


class Pacer:
    def __init__(self) -> None:
        self._newest = asyncio.Lock()
        """Held for the read that started last."""

    @asynccontextmanager
    async def paced(self, next_of_queue: asyncio.Lock) -> AsyncIterator[None]:
        """Only the read that holds its queue's lock waits here, so that queues take turns."""
        async with next_of_queue:
            await self._newest.acquire()
        head_start = _HeadStart(self._newest)
        try:
            yield
        finally:
            head_start.end()


class _HeadStart:
    """Releases the lock once: when told to, or as soon as the read waits or takes long."""

    def __init__(self, lock: asyncio.Lock) -> None:
        self._lock = lock
        self._since = time.monotonic()
        self._timer: asyncio.TimerHandle | None = None
        self._check_later()

    def end(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
            self._lock.release()

    def _check_later(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(_CHECK_SECONDS, self._check, time.process_time())

    def _check(self, cpu_seconds: float) -> None:
        idle = time.process_time() - cpu_seconds < _IDLE_CPU_SHARE * _CHECK_SECONDS
        if idle or time.monotonic() - self._since > _LONGEST_SECONDS:
            self.end()
        else:
            self._check_later()
