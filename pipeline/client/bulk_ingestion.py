"""Queueing many past events at once, and waiting for them in this home or on a server."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from afterturn.contracts.errors import Unavailable
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.events.envelope import Envelope
from afterturn.pipeline.events.outbox import DeliveryBatcher
from afterturn.pipeline.ledger import counts
from afterturn.pipeline.ledger.accepted import accepted_events
from afterturn.pipeline.operations.status import Watch

if TYPE_CHECKING:
    from afterturn.pipeline.client.remote.remote import Remote

_EVENTS_PER_WORKER_CHECK = 500  # Checking that the workers run for each event would slow the reading.


class BulkIngestion:
    def __init__(self, client: Client, *, start_workers: bool) -> None:
        self.events = 0
        self.messages = 0
        self.stored = 0
        """Messages that were new to their stores. Known after waiting."""
        self.failures: list[str] = []
        """The cause for each event that was refused or dead-lettered. Known after waiting."""
        self._client = client
        self._start_workers = start_workers and not client.remote
        self._batcher = DeliveryBatcher(client.outbox, backfill=True)

    def add(self, envelope: Envelope) -> None:
        self._batcher.add(envelope)
        if self._start_workers and self.events % _EVENTS_PER_WORKER_CHECK == 0:
            self._client.lease.ensure()  # The workers start while the input is still being read.
        self.events += 1
        self.messages += envelope.messages

    def flush(self) -> None:
        self._batcher.flush()
        if self._client.remote:
            self._client.remote.send()
        else:
            with suppress(Unavailable):  # The events then stay in the outbox, and a wait reports the cause.
                accepted_events(self._client.settings).hand_over()

    def wait_locally(self, watch: Watch, on_progress: Callable[[int], None]) -> None:
        """Wait for this home's jobs. `on_progress` is given the number of events that have ended."""
        deliveries = self._batcher.deliveries
        unfinished = deliveries

        def report() -> None:
            nonlocal unfinished
            pending = {name: counts.pending_of(watch.ledger, watch.outbox, name) for name in unfinished}
            unfinished = [name for name, events in pending.items() if events]
            on_progress(self.events - sum(pending.values()))

        watch.wait_for(deliveries, self._client.lease, None, report)
        self.stored += counts.stored_of(watch.ledger, deliveries)
        dead = counts.dead_of(watch.ledger, deliveries)
        self.failures += {job.event: str(job.reason) for job in dead}.values()

    def wait_for_server(self, remote: "Remote") -> None:
        for delivery in self._batcher.deliveries:
            causes, stored = remote.wait_for([delivery], None)
            self.stored += stored
            self.failures += causes
