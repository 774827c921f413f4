"""How busy each of the API's processes is, and spreading clients evenly between them.

A client keeps its connection, and so its process, for as long as it likes. A busy process with more than its
share of clients therefore closes some connections after an answer. They connect again, to whichever is free.
"""

import ctypes
import mmap
import time
from collections.abc import Sequence

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_BUSY_REQUESTS = 3
_BUSY_CPU_SHARE = 0.15
"""Busy means that requests pile up while the process computes. On a full machine it gets little of a core."""
_REPORT_SECONDS = 0.4


class Load(ctypes.Structure):
    """One process's latest report, in memory that all of them share."""

    _fields_ = (("at", ctypes.c_double), ("clients", ctypes.c_int), ("busy", ctypes.c_bool))
    at: float
    """On the monotonic clock. 0 if no process is serving in this place."""
    clients: int
    busy: bool

    def clear(self) -> None:
        self.at, self.clients, self.busy = 0, 0, False


def shared_loads(count: int) -> list[Load]:
    memory = mmap.mmap(-1, count * ctypes.sizeof(Load))
    return [Load.from_buffer(memory, place * ctypes.sizeof(Load)) for place in range(count)]


class Balancer:
    """ASGI middleware for one process. Call `report` several times a second."""

    def __init__(self, app: ASGIApp, own: Load, loads: Sequence[Load]) -> None:
        self._app = app
        self._own = own
        self._loads = loads
        self._clients: set[object] = set()
        self._cpu_seconds = time.process_time()
        self._in_progress = self._to_close = 0

    def report(self) -> None:
        now, cpu_seconds, own = time.monotonic(), time.process_time(), self._own
        if now - own.at < _REPORT_SECONDS:
            return
        own.busy = (
            self._in_progress >= _BUSY_REQUESTS
            and cpu_seconds - self._cpu_seconds > _BUSY_CPU_SHARE * (now - own.at)
        )
        own.at, own.clients = now, len(self._clients)
        self._cpu_seconds, self._clients = cpu_seconds, set()
        serving = [load.clients for load in self._loads if load.at]
        self._to_close = int(own.clients - sum(serving) / len(serving)) if own.busy else 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_and_close(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"connection", b"close")]
            await send(message)

        if self._to_close > 0:
            self._to_close -= 1
            self._clients.discard(scope["client"])
            answer: Send = send_and_close
        else:
            self._clients.add(scope["client"])
            answer = send
        self._in_progress += 1
        try:
            await self._app(scope, receive, answer)
        finally:
            self._in_progress -= 1
