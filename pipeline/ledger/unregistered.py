"""The deliveries in the outbox that the ledger has no jobs for yet."""

from collections.abc import Iterator
from typing import NamedTuple

from afterturn.pipeline.events.outbox import Outbox, parse_delivery_name
from afterturn.pipeline.ledger.ledger import Ledger


class Delivery(NamedTuple):
    name: str
    accepted: float
    backfill: bool
    store: str


def unregistered_deliveries(ledger: Ledger, outbox: Outbox, store: str | None = None) -> Iterator[Delivery]:
    """Read these before the ledger's jobs: an event leaves the outbox only after the ledger has it, so in that
    order none is missed.
    """
    for name in outbox.deliveries():
        delivery = Delivery(name, *parse_delivery_name(name))
        if store in (None, delivery.store) and not ledger.knows(name):
            yield delivery
