"""The deliveries in the outbox that the ledger has no jobs for yet."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from afterturn.pipeline.events.outbox import Outbox, parse_delivery_name
from afterturn.pipeline.ledger.ledger import Ledger

_DELIVERIES_PER_QUERY = 500  # A caller may need only the first.


class Delivery(NamedTuple):
    name: str
    accepted: float
    backfill: bool
    store: str


def unregistered_deliveries(ledger: Ledger, outbox: Outbox, store: str | None = None) -> Iterator[Delivery]:
    """Read these before the ledger's jobs: an event leaves the outbox only after the ledger has it, so in that
    order none is missed.
    """
    listed = (Delivery(name, *parse_delivery_name(name)) for name in outbox.deliveries())
    wanted = (delivery for delivery in listed if store in (None, delivery.store))
    while some := {delivery.name: delivery for delivery in islice(wanted, _DELIVERIES_PER_QUERY)}:
        yield from (some[name] for name in ledger.unknown(some))
