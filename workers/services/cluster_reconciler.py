"""The reconciler of a node in a cluster. There is no leader: each releases work to its own node's workers.

Beyond what a reconciler does on one machine, it relays the local outbox, sends the node's heartbeat, wakes the
other nodes when it has more work than room, and takes back the batches of nodes that have died.
"""

import math
import select
import time
from collections.abc import Callable

import structlog

from afterturn.contracts.errors import DatabaseUnavailable, Unavailable
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home import metrics, nodes
from afterturn.pipeline.home.postgres.database import Database
from afterturn.pipeline.home.postgres.wakeups import Listener, wake_nodes
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.job_queries import has_waiting_intake
from afterturn.pipeline.ledger.release import Batch, outstanding, waiting_stages
from afterturn.pipeline.ledger.silent_nodes import take_back
from afterturn.workers.broker.transport import Broker
from afterturn.workers.services.outages import Patience
from afterturn.workers.services.reconciler import Reconciler

_HEARTBEAT_SECONDS = 1
_TIDY_SECONDS = 10
_RELAYED_AT_ONCE = 200  # Deliveries between two heartbeats.
_HELD_UP_SECONDS = 7
"""A heartbeat that is this late counts as an outage. A frozen database blocks its callers without an error."""
_RECONNECT_SECONDS = 5
"""After an outage every node looks dead. The others get this long to connect again."""
_AFTERMATH_SECONDS = 30
"""For this long after an outage, a batch that has no worker is blamed on the outage and not on its job."""
_STAND_BACK_SECONDS = 2
"""How long a node leaves a stage to the others once it has failed to start a batch of it."""

log = structlog.get_logger()


class ClusterReconciler(Reconciler):
    def __init__(self, settings: Settings, broker: Broker, database: Database) -> None:
        super().__init__(settings, broker)
        self._database = database
        self._node = self._ledger.node
        self._listener: Listener | None = None
        self._connected_at = math.inf
        self._outage_at = -math.inf
        self._heartbeat_at = -math.inf
        self._tidy_at = 0.0
        self._queued_since: dict[str, float] = {}
        self._standing_back_until: dict[Stage, float] = {}

    def run(self, beat: Callable[[], None]) -> None:
        super().run(Patience(beat))

    def _sleep(self, pipe: int, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        try:
            while self._listener and not self._listener.was_woken():
                left, notified = max(deadline - time.monotonic(), 0), self._listener.fileno()
                if select.select([pipe, notified], [], [], left)[0] != [notified]:
                    return
        except DatabaseUnavailable as error:
            self._note_outage(error)

    def _note_outage(self, error: Unavailable) -> None:
        super()._note_outage(error)
        self._queued_since.clear()
        if isinstance(error, DatabaseUnavailable):
            self._outage_at, self._connected_at = time.monotonic(), math.inf
            if self._listener:
                self._listener.close()
                self._listener = None

    def _prepare(self, now: float, beat: Callable[[], None]) -> None:
        """A node must be known to be alive before it takes work, or others would take that back."""
        if self._listener is None:
            self._listener = Listener(self._database, self._node)
            self._connected_at = time.monotonic()
        self._send_heartbeat()

    def _send_heartbeat(self) -> None:
        if time.monotonic() - self._heartbeat_at >= _HEARTBEAT_SECONDS:
            nodes.send_heartbeat(self._database, self._node, self._presence, reconciling=True)
            self._notice_delay()
            self._heartbeat_at = time.monotonic()
            metrics.publish(self._settings)

    def _notice_delay(self) -> None:
        """After this process was held up, blame no node or worker for the time that has passed."""
        if _HELD_UP_SECONDS < time.monotonic() - self._heartbeat_at < math.inf:
            self._outage_at = self._connected_at = time.monotonic()
            self._published.clear()
            self._queued_since.clear()

    def _end_pass(self, woken: bool) -> None:
        super()._end_pass(woken)
        # Only news from this node is passed on, or the nodes would keep waking each other.
        if woken and waiting_stages(self._ledger):
            wake_nodes(self._database, self._node)

    def _register_woken(self, woken: list[str], beat: Callable[[], None]) -> None:
        self._relay(beat)  # All of the outbox, so that no delivery overtakes an earlier one.

    def _scan_outbox(self, beat: Callable[[], None]) -> None:
        if self._relay(beat):
            wake_nodes(self._database, self._node)
        if time.monotonic() >= self._tidy_at:
            self._tidy_at = time.monotonic() + _TIDY_SECONDS
            self._outbox.clear_drafts()
            nodes.forget_dead_nodes(self._database)
            if not has_waiting_intake(self._ledger):
                self._ledger.clear_outbox(self._outbox, self._outbox.deliveries())

    def _relay(self, beat: Callable[[], None]) -> bool:
        deliveries = self._outbox.local.deliveries()
        for start in range(0, len(deliveries), _RELAYED_AT_ONCE):
            self._outbox.register(self._ledger, deliveries[start : start + _RELAYED_AT_ONCE])
            beat()
            self._send_heartbeat()
        return bool(deliveries)

    def _own_batches(self) -> list[Batch]:
        """On the way, it takes back the batches that their nodes will not run."""
        batches = outstanding(self._ledger)
        others = {batch.node for batch in batches} - {self._node}
        # Read after the batches: a node sends a heartbeat before it takes its first.
        silent = others and others - nodes.reconciling_nodes(self._database)
        self._notice_delay()
        if time.monotonic() - self._connected_at >= _RECONNECT_SECONDS:
            self._take_back_from(silent)
        return self._without_unstarted([batch for batch in batches if batch.node == self._node])

    def _take_back_from(self, dead: set[str]) -> None:
        for node in dead:
            if taken := take_back(self._ledger, node):
                log.warning("took back the batches of a node that has stopped", node=node, batches=taken)

    def _without_unstarted(self, batches: list[Batch]) -> list[Batch]:
        """Offer the other nodes what this one does not start, because its worker or its broker is down."""
        now = time.monotonic()
        self._queued_since = {b.id: self._queued_since.get(b.id, now) for b in batches if not b.running}
        # Later than the stall mark, so that the supervisor still learns of a worker that takes no work.
        limit = self._settings.stall_seconds + _STAND_BACK_SECONDS
        overdue = [batch for batch in batches if now - self._queued_since.get(batch.id, now) >= limit]
        for batch in overdue:
            self._standing_back_until[batch.stage] = now + _STAND_BACK_SECONDS
            self._ledger.unqueue(batch.id, batch.store)
        return [batch for batch in batches if batch not in overdue]

    def _room_for(self, stage: Stage) -> int:
        return 0 if time.monotonic() < self._standing_back_until.get(stage, 0) else super()._room_for(stage)

    def _fail_abandoned(self, batch: Batch) -> None:
        if time.monotonic() - self._outage_at > _AFTERMATH_SECONDS:
            super()._fail_abandoned(batch)
        elif self._ledger.fail(batch.id, Unavailable("the database was unavailable when it ended")):
            log.info("a batch's end was not recorded; it runs again", store=batch.store, batch=batch.id)
