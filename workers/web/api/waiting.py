"""Waiting for the pipeline within a request: for a stated time, without starting workers or blocking others."""

import time
from collections.abc import Callable
from typing import Annotated, TypeVar

import anyio
from fastapi import Query

from afterturn.contracts.http import WAIT_SECONDS
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.client.receipt import Receipt
from afterturn.pipeline.events.envelope import Envelope
from afterturn.pipeline.ledger.accepted import accepted_events
from afterturn.pipeline.operations.lease import Lease
from afterturn.workers.web.api.threads import store_turn

Wait = Annotated[float, Query(ge=0, le=WAIT_SECONDS, description="Seconds to wait for the work to end.")]

T = TypeVar("T")


class _NoLease(Lease):
    def ensure(self) -> None:
        return


class ServerClient(Client):
    """A client that never starts workers. A server runs for long, so its lease would keep them for ever."""

    @property
    def lease(self) -> Lease:
        return _NoLease(self.settings)

    def put(self, envelopes: list[Envelope], *, backfill: bool = False) -> Receipt:
        """In a cluster it writes to the database, since what a server acknowledges must outlive its node."""
        return Receipt(self, accepted_events(self.settings).put(envelopes, backfill=backfill), envelopes[0])


async def run_with_deadline(store: str, work: Callable[[float], T], seconds: float) -> T:
    """Run `work` in a thread, and pass it the seconds that remain once it gets one."""
    deadline = time.monotonic() + seconds
    async with store_turn(store, "wait" if seconds else "poll"):
        return await anyio.to_thread.run_sync(lambda: work(max(deadline - time.monotonic(), 0)))
