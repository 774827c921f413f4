"""A store that is too far behind is told to come back later. No other store notices."""

from contextlib import closing

from starlette.exceptions import HTTPException

from afterturn.pipeline.client.client import Client
from afterturn.pipeline.home.wake import wake
from afterturn.pipeline.ledger import counts
from afterturn.pipeline.ledger.ledger import Ledger

_RETRY_AFTER_SECONDS = 10


def require_room(client: Client, store: str) -> None:
    limit = client.settings.max_backlog
    with closing(Ledger(client.settings)) as ledger:
        # A reconciler that listens enters each delivery at once. Only without one must the outbox be read.
        unregistered = (
            0 if wake(client.settings.home) else len(counts.unregistered(ledger, client.outbox, store))
        )
        full = unregistered + counts.backlog(ledger, store, limit) >= limit
    if full:
        raise HTTPException(
            429,
            f"store {store} has reached its limit of {limit:,} unfinished jobs (AFTERTURN_MAX_BACKLOG); "
            "send this again later",
            {"Retry-After": str(_RETRY_AFTER_SECONDS)},
        )
