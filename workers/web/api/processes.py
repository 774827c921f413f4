"""The API's processes: one while it is quiet, and more while all of them are busy.

They are forked from a parent that has imported everything and serves nothing, so they share its memory and
inherit no thread or database connection.
"""

import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Sequence
from multiprocessing.process import BaseProcess

import structlog

from afterturn.contracts.errors import Unavailable
from afterturn.pipeline.home.settings import Settings
from afterturn.workers.services.children import Heartbeat, bind_to_parent
from afterturn.workers.web.api.load import Load, shared_loads

_MOST_BY_DEFAULT = 8
"""A container may see many more cores than it is allowed to use."""
_TICK_SECONDS = 0.1
_QUIET_SECONDS = 120
"""When no process has been busy for this long, one is stopped."""

log = structlog.get_logger()


def most_api_processes(settings: Settings) -> int:
    return settings.api_processes or min(os.cpu_count() or 1, _MOST_BY_DEFAULT)


class ApiProcesses:
    def __init__(self, settings: Settings, serve: Callable[[Load, Sequence[Load]], None]) -> None:
        """`serve` runs in each process until SIGTERM, and keeps its own `Load` up to date."""
        self._serve = serve
        self._stall_seconds = settings.stall_seconds
        self._loads = shared_loads(most_api_processes(settings))
        self._running: dict[int, BaseProcess] = {}
        """By their place in `_loads`."""
        self._retiring: set[int] = set()
        self._busy_at = time.monotonic()
        self._stopping = False

    def run(self, beat: Heartbeat) -> None:
        """Until a signal arrives. Requests in progress may then finish."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._stop_soon)
        try:
            while not self._stopping:
                beat()
                self._remove_ended()
                self._follow_load()
                time.sleep(_TICK_SECONDS)
        finally:
            for process in self._running.values():
                process.terminate()
            for process in self._running.values():
                process.join()

    def _stop_soon(self, *_: object) -> None:
        self._stopping = True

    def _remove_ended(self) -> None:
        for place, process in list(self._running.items()):
            load = self._loads[place]
            if process.is_alive():
                if load.at and time.monotonic() - load.at > self._stall_seconds:
                    process.kill()
                continue
            del self._running[place]
            if not (load.at or self._running or self._stopping):
                raise Unavailable("the API's server ended as it started")
            if place not in self._retiring and not self._stopping:
                log.warning("an API process ended or stalled; it will be replaced", pid=process.pid)
            self._retiring.discard(place)
            load.clear()

    def _follow_load(self) -> None:
        busy = [self._loads[place].busy for place in self._running]
        free = [place for place in range(len(self._loads)) if place not in self._running]
        if any(busy):
            self._busy_at = time.monotonic()
        if all(busy) and free:  # Also true when none runs.
            self._start(free[0])
        elif len(busy) > 1 and time.monotonic() - self._busy_at > _QUIET_SECONDS:
            self._busy_at = time.monotonic()
            self._retiring.add(last := max(self._running))
            self._running[last].terminate()

    def _start(self, place: int) -> None:
        def serve() -> None:
            bind_to_parent()
            self._serve(self._loads[place], self._loads)

        process = self._running[place] = multiprocessing.get_context("fork").Process(target=serve)
        process.start()
        if len(self._running) > 1:
            log.info("started another API process", pid=process.pid, processes=len(self._running))
