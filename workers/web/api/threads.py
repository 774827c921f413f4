"""Sharing a process's threads between stores, so that a slow or locked store delays only its own requests.

A request waits for its turn on the event loop, where waiting takes no thread. Each store has a queue for each
kind of work: reading, changing, waiting for the pipeline, asking after it without waiting, and MCP's tool calls.
Routes that name no store, such as `POST /v1/events` and `/readyz`, have a queue each, and threads that no
store can take.
"""

import asyncio
import inspect
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine, Hashable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import anyio
from anyio.lowlevel import RunVar
from fastapi import Request, Response
from fastapi.routing import APIRoute

from afterturn.contracts.errors import Unavailable
from afterturn.contracts.http import WAIT_SECONDS
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.store import open_stores
from afterturn.workers.web.api.pacing import Pacer

T = TypeVar("T")
Work = Literal["read", "change", "wait", "poll", "tool"]
_Handler = Callable[[Request], Coroutine[Any, Any, Response]]

AT_ONCE: dict[Work, int] = {"read": 32, "change": 4, "wait": 32, "poll": 4, "tool": 16}
"""For one store. Changes are few, since they take turns at the store's lock in any case."""
_ROUTE_AT_ONCE = 16
_SHARED_THREADS = 32
_MOST_THREADS = 64
"""For each of a process's three pools. It also bounds the files that requests in progress hold open."""
_QUEUE_SECONDS = WAIT_SECONDS


@dataclass
class _Queue:
    at_once: int
    running: int = 0
    waiting: deque[asyncio.Future[None]] = field(default_factory=deque)
    next_up: asyncio.Lock = field(default_factory=asyncio.Lock)


class _Pool:
    """Once the shared threads are taken, a queue may still run one request at a time."""

    def __init__(self) -> None:
        self._queues: dict[Hashable, _Queue] = {}
        self._running = 0
        self._threads = asyncio.Semaphore(_MOST_THREADS)
        self._pacer = Pacer()

    @asynccontextmanager
    async def turn(self, key: Hashable, at_once: int, *, paced: bool = False) -> AsyncIterator[None]:
        queue = self._queues.setdefault(key, _Queue(at_once))
        admitted = asyncio.get_running_loop().create_future()
        queue.waiting.append(admitted)
        self._admit(queue)
        try:
            if not admitted.done():
                await asyncio.wait([admitted], timeout=_QUEUE_SECONDS)
            if not admitted.done():
                raise Unavailable(f"earlier requests like this one have not ended in {_QUEUE_SECONDS} s")
            async with self._threads, self._pacer.paced(queue.next_up) if paced else nullcontext():
                yield
        finally:
            if admitted.done():
                queue.running -= 1
                self._running -= 1
            else:
                queue.waiting.remove(admitted)
            self._admit(queue)
            if not queue.running:
                del self._queues[key]

    def _admit(self, queue: _Queue) -> None:
        while queue.waiting and (
            not queue.running or (queue.running < queue.at_once and self._running < _SHARED_THREADS)
        ):
            queue.running += 1
            self._running += 1
            queue.waiting.popleft().set_result(None)


class _Pools:
    def __init__(self) -> None:
        self.stores, self.waits, self.routes = _Pool(), _Pool(), _Pool()
        # The pools decide what runs, so anyio's own limit of 40 must lie above their sum.
        anyio.to_thread.current_default_thread_limiter().total_tokens = 4 * _MOST_THREADS


_of_loop = RunVar[_Pools]("pools")


def store_turn(store: str, work: Work) -> AbstractAsyncContextManager[None]:
    """Hold it around the part of a request that uses a thread."""
    pool = _pools().waits if work == "wait" else _pools().stores
    return pool.turn((store, work), AT_ONCE[work], paced=work in ("read", "tool"))


def in_turn(route: APIRoute, handle: _Handler, work: Work | None) -> _Handler:
    """Make a route's requests wait for their turn. An async route must call `store_turn` itself.

    `work` is what it does with the store in its path: None if it does not open that store.
    """
    if inspect.iscoroutinefunction(route.endpoint):
        return handle

    async def handle_in_turn(request: Request) -> Response:
        if work and (store := request.path_params.get("store")):
            turn = store_turn(store_name(store), work)
        else:
            turn = _pools().routes.turn(route.endpoint, _ROUTE_AT_ONCE)
        async with turn:
            with open_stores.holding_caches():
                return await handle(request)

    return handle_in_turn


async def check_credentials(check: Callable[..., T], settings: Settings, *arguments: object) -> T:
    """Call `check(settings, *arguments)`, which reads tokens or logins, from the event loop.

    Reading a small file costs less than a thread. But a database may hang, and must not stop the loop.
    """
    if settings.database_url:
        return await anyio.to_thread.run_sync(check, settings, *arguments)
    return check(settings, *arguments)


def _pools() -> _Pools:
    if (pools := _of_loop.get(None)) is None:
        _of_loop.set(pools := _Pools())
    return pools
