"""A request waits for the pipeline only as long as it says, starts no worker, and keeps no other request waiting."""

import time
from collections.abc import Callable
from typing import Annotated, TypeVar

import anyio
from fastapi import Query

from afterturn.contracts.http import WAIT_SECONDS
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.operations.lease import Lease

Wait = Annotated[float, Query(ge=0, le=WAIT_SECONDS, description="Seconds to wait for the work to end.")]

T = TypeVar("T")

_WAITERS = anyio.CapacityLimiter(64)


class _NoLease(Lease):
    def ensure(self) -> None:
        return


class Bystander(Client):
    """A server lives long, so a real lease would keep the workers that one request started for ever."""

    @property
    def lease(self) -> Lease:
        return _NoLease(self.settings)


async def patiently(work: Callable[[float], T], seconds: float) -> T:
    """`work` gets the seconds that are left. Waits have threads of their own, so that reads go on."""
    deadline = time.monotonic() + seconds
    return await anyio.to_thread.run_sync(
        lambda: work(max(deadline - time.monotonic(), 0)), limiter=_WAITERS if seconds else None
    )
