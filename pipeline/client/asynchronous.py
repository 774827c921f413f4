"""The asyncio client. Each operation runs the synchronous one on a thread, so disk writes never block the
loop.
"""

import asyncio
import contextvars
import functools
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from afterturn.pipeline.client.client import Client
from afterturn.pipeline.client.receipt import Receipt
from afterturn.pipeline.client.remote.skills import ServedSkills
from afterturn.pipeline.client.store_client import StoreClient
from afterturn.pipeline.client.webhooks import StoreWebhooks
from afterturn.pipeline.home import waiting

P = ParamSpec("P")
Sync = TypeVar("Sync")
Result = TypeVar("Result")


class _AsyncWrapper(Generic[Sync]):
    """Holds the synchronous object whose methods a subclass runs on threads."""

    def __init__(self, plain: Sync) -> None:
        self.plain = plain


def _threaded(
    method: Callable[Concatenate[Sync, P], Result],
    run: Callable[[Callable[[], Result]], Awaitable[Result]] = asyncio.to_thread,
) -> Callable[Concatenate[_AsyncWrapper[Sync], P], Coroutine[Any, Any, Result]]:
    """Turn a synchronous method into a coroutine method of its wrapper."""

    async def call(wrapper: _AsyncWrapper[Sync], /, *args: P.args, **kwargs: P.kwargs) -> Result:
        return await run(functools.partial(method, wrapper.plain, *args, **kwargs))

    functools.update_wrapper(call, method)
    return call


async def _on_own_thread(wait: Callable[[], Result]) -> Result:
    """Run a long wait on its own thread, and end it if the task is cancelled.

    In asyncio's shared pool, many waits would take every thread and hold up publishing.
    """
    cancelled, context, thread = threading.Event(), contextvars.copy_context(), ThreadPoolExecutor(1)
    context.run(waiting.abandoned.set, cancelled)
    try:
        return await asyncio.get_running_loop().run_in_executor(thread, context.run, wait)
    finally:
        cancelled.set()
        thread.shutdown(wait=False)


class AsyncReceipt(_AsyncWrapper[Receipt]):
    def __init__(self, receipt: Receipt) -> None:
        super().__init__(receipt)
        self.id, self.event, self.store, self.session = (
            receipt.id,
            receipt.event,
            receipt.store,
            receipt.session,
        )

    async def wait(self, timeout: float | None = None) -> Self:
        await _on_own_thread(functools.partial(self.plain.wait, timeout))
        return self


def _publishing(
    method: Callable[Concatenate[StoreClient, P], Receipt],
) -> Callable[Concatenate[_AsyncWrapper[StoreClient], P], Coroutine[Any, Any, AsyncReceipt]]:
    def publish(store: StoreClient, /, *args: P.args, **kwargs: P.kwargs) -> AsyncReceipt:
        return AsyncReceipt(method(store, *args, **kwargs))

    functools.update_wrapper(publish, method)
    return _threaded(publish)


class AsyncSkills(_AsyncWrapper[ServedSkills]):
    list = _threaded(ServedSkills.list)
    show = _threaded(ServedSkills.show)
    package = _threaded(ServedSkills.package)
    evolve = _threaded(ServedSkills.evolve, _on_own_thread)
    add = _threaded(ServedSkills.add)
    approve = _threaded(ServedSkills.approve)
    reject = _threaded(ServedSkills.reject)
    rollback = _threaded(ServedSkills.rollback)


class AsyncWebhooks(_AsyncWrapper[StoreWebhooks]):
    add = _threaded(StoreWebhooks.add)
    list = _threaded(StoreWebhooks.list)
    remove = _threaded(StoreWebhooks.remove)


class AsyncStoreClient(_AsyncWrapper[StoreClient]):
    turn_end = _publishing(StoreClient.turn_end)
    compaction = _publishing(StoreClient.compaction)
    idle = _publishing(StoreClient.idle)
    ingest = _publishing(StoreClient.ingest)
    remember = _threaded(StoreClient.remember)
    update = _threaded(StoreClient.update)
    forget = _threaded(StoreClient.forget)
    pin = _threaded(StoreClient.pin)
    unpin = _threaded(StoreClient.unpin)
    list = _threaded(StoreClient.list)
    approve = _threaded(StoreClient.approve)
    why = _threaded(StoreClient.why)
    timeline = _threaded(StoreClient.timeline)
    dropped = _threaded(StoreClient.dropped)
    recall = _threaded(StoreClient.recall)
    profile = _threaded(StoreClient.profile)
    read = _threaded(StoreClient.read)
    summary = _threaded(StoreClient.summary)
    sessions = _threaded(StoreClient.sessions)
    users = _threaded(StoreClient.users)
    describe = _threaded(StoreClient.describe)
    configure = _threaded(StoreClient.configure)
    schema = _threaded(StoreClient.schema)
    set_schema = _threaded(StoreClient.set_schema)
    learn_schema = _threaded(StoreClient.learn_schema)
    changes = _threaded(StoreClient.changes)
    log = _threaded(StoreClient.log)
    show = _threaded(StoreClient.show)
    revert = _threaded(StoreClient.revert)
    reconsolidate = _threaded(StoreClient.reconsolidate, _on_own_thread)
    feedback = _threaded(StoreClient.feedback)
    dream = _threaded(StoreClient.dream, _on_own_thread)
    erase = _threaded(StoreClient.erase)
    export = _threaded(StoreClient.export)
    repair = _threaded(StoreClient.repair)
    verify = _threaded(StoreClient.verify)

    @property
    def skills(self) -> AsyncSkills:
        return AsyncSkills(self.plain.skills)

    @property
    def webhooks(self) -> AsyncWebhooks:
        return AsyncWebhooks(self.plain.webhooks)

    @property
    def name(self) -> str:
        return self.plain.name


class AsyncClient(_AsyncWrapper[Client]):
    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        url: str | None = None,
        token: str | None = None,
        timeout: float | None = None,
    ) -> None:
        super().__init__(Client(home, url=url, token=token, timeout=timeout))

    def store(self, name: str | None = None) -> AsyncStoreClient:
        return AsyncStoreClient(self.plain.store(name))

    list_stores = _threaded(Client.list_stores)
    import_store = _threaded(Client.import_store)
    status = _threaded(Client.status)
    wait = _threaded(Client.wait, _on_own_thread)
    close = _threaded(Client.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()
