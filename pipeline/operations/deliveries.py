"""Whether a store has room for more events, and how far an accepted delivery has got."""

from contextlib import closing

from afterturn.contracts.errors import NotFound, WaitTimeout
from afterturn.contracts.http import ReceiptState
from afterturn.pipeline.home.wake import wake
from afterturn.pipeline.ledger import counts
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations.local_home import LocalHome
from afterturn.pipeline.operations.status import Watch


def is_backlog_full(home: LocalHome, store: str) -> bool:
    limit = home.settings.max_backlog
    with closing(Ledger(home.settings)) as ledger:
        # A running reconciler enters each delivery at once. Only without one must the outbox be read.
        in_outbox = 0 if wake(home.settings.home) else len(counts.unregistered(ledger, home.outbox, store))
        return in_outbox + counts.backlog(ledger, store, limit) >= limit


def delivery_state(home: LocalHome, delivery: str, pending: ReceiptState, seconds: float) -> ReceiptState:
    """Wait for the delivery's jobs. Returns `pending` if they take longer."""
    with Watch(home.settings) as watch:
        # The outbox first: a delivery leaves it only after the ledger has it.
        if not (watch.outbox.holds(delivery) or watch.ledger.knows(delivery)):
            raise no_receipt()
        try:
            # With a `tick`, a failing embedder is not logged again for every request.
            watch.wait_for([delivery], home.lease, seconds, tick=lambda: None)
        except WaitTimeout:
            return pending
        dead = counts.dead_of(watch.ledger, [delivery])
        stored = counts.stored_of(watch.ledger, [delivery])
    reasons = [f"job {job.id} was dead-lettered in {job.stage}: {job.shown_reason}" for job in dead]
    return pending.but(state="dead" if reasons else "done", reasons=reasons, stored=stored)


def no_receipt() -> NotFound:
    return NotFound("there is no receipt with that id")
