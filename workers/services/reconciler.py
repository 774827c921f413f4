"""The reconciler: the only process that publishes to the broker. It republishes whatever the broker loses.

When a client or a worker wakes it, it registers new deliveries in the ledger and releases the jobs that can
run. At least once a second it also compares the ledger with the outbox, the running batches and the queues.
`cluster_reconciler.py` extends it for a node of a cluster.
"""

import os
import select
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import structlog

from afterturn.contracts.errors import TransientError, Unavailable
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.home.wake import pipe_path
from afterturn.pipeline.ledger.accepted import accepted_events
from afterturn.pipeline.ledger.control import DAY_SECONDS
from afterturn.pipeline.ledger.isolation import WORKER_DIED
from afterturn.pipeline.ledger.job_queries import has_unfinished_jobs, has_waiting_intake
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.pruning import JOBS_PER_STEP, prune
from afterturn.pipeline.ledger.release import Batch, Releaser, outstanding, waiting_stages
from afterturn.pipeline.operations.ledger_recovery import recover_jobs
from afterturn.workers.broker.publisher import Publisher
from afterturn.workers.broker.transport import Broker
from afterturn.workers.services.outages import OutageLog

_BUSY_SECONDS = 0.2  # Between checks while jobs are unfinished, so that a dead worker is noticed soon.
_IDLE_SECONDS = 1.0  # Between scans of the outbox: the delay for an event whose wake-up was lost.
_REPUBLISH_SECONDS = 1.0  # A free worker starts a batch well within this, unless the message was lost.
_LEDGER_CHECK_SECONDS = 3600  # Between readings of the whole ledger, for damage that no query has met.
_PRUNE_SECONDS = 60  # Jobs are kept for days, so pruning can be rare.
_DELIVERIES_AT_ONCE = 2000  # Per transaction, so that a large backlog does not stop the heartbeat.

log = structlog.get_logger()


@dataclass
class _PublishTimes:
    """When a queued batch was first and last published, by the monotonic clock."""

    first: float
    last: float


class Reconciler:
    def __init__(self, settings: Settings, broker: Broker) -> None:
        self._settings = settings
        self._ledger = Ledger(settings)
        self._outbox = accepted_events(settings)
        self._presence = ProcessRegistry(settings.home)
        self._releaser = Releaser(self._ledger, uses_model=settings.model is not None)
        self._publisher = Publisher(settings, broker, self._ledger.node)
        self._published: dict[str, _PublishTimes] = {}
        self._registered: set[str] = set()
        self._capacity: Counter[str] = Counter()
        self._partial_line = b""
        self._scanned_at = 0.0
        self._checked_at = 0.0
        self._prune_at = 0.0
        self._check_ledger_at = 0.0
        self._needs_recovery = True
        self._outage = OutageLog("cannot reconcile", "reconciling again")

    def run(self, beat: Callable[[], None]) -> None:
        with suppress(FileExistsError):
            os.mkfifo(pipe_path(self._settings.home), 0o600)
        pipe = os.open(pipe_path(self._settings.home), os.O_RDWR | os.O_NONBLOCK)
        self._outbox.clear_drafts()
        while True:
            try:
                busy = self.reconcile(self._read_wakeups(pipe), beat)
            except Unavailable as error:
                self._note_outage(error)
                beat()
                time.sleep(_IDLE_SECONDS)
                busy = False
            self._sleep(pipe, _BUSY_SECONDS if busy else _IDLE_SECONDS)

    def reconcile(self, woken: list[str], beat: Callable[[], None]) -> bool:
        """One pass. Returns whether jobs are unfinished."""
        now = time.monotonic()
        with self._ledger.replacing_if_damaged():
            self._prepare(now, beat)
            if now - self._scanned_at >= _IDLE_SECONDS:
                self._scanned_at = now
                beat()
                self._scan_outbox(beat)
            elif any(woken):
                self._register_woken(woken, beat)
            self._release()  # First, since someone may be waiting for it.
            if now - self._checked_at >= _BUSY_SECONDS:
                self._checked_at = now
                self._check_released()
                self._release()
            self._prune(now)
            self._end_pass(bool(woken))
            return has_unfinished_jobs(self._ledger)

    def _sleep(self, pipe: int, seconds: float) -> None:
        select.select([pipe], [], [], seconds)

    def _end_pass(self, woken: bool) -> None:
        self._outage.succeeded()

    def _note_outage(self, error: Unavailable) -> None:
        self._outage.failed(error)
        self._published.clear()  # Meanwhile, an unstarted batch does not mean that a worker has stalled.

    def _prepare(self, now: float, beat: Callable[[], None]) -> None:
        """Move to a ledger that has replaced this one, and give it its jobs before any is released."""
        if now >= self._check_ledger_at:
            self._check_ledger_at = now + _LEDGER_CHECK_SECONDS
            self._ledger.check(beat)
        if self._ledger.reopen_if_outdated():
            self._registered, self._needs_recovery = set(), True
        if self._needs_recovery:
            beat()
            recover_jobs(self._ledger, beat)
            self._needs_recovery = False

    def _read_wakeups(self, pipe: int) -> list[str]:
        """The names of the deliveries that were written to the wake-up pipe, and "" for each ledger change."""
        with suppress(BlockingIOError):
            self._partial_line += os.read(pipe, 1 << 16)
        *names, self._partial_line = self._partial_line.split(b"\n")
        return [name.decode() for name in names]

    def _register_woken(self, woken: list[str], beat: Callable[[], None]) -> None:
        self._outbox.register(self._ledger, [name for name in woken if name and self._outbox.holds(name)])

    def _scan_outbox(self, beat: Callable[[], None]) -> None:
        """Finds deliveries whose wake-up was lost, and those that a dying worker did not remove."""
        deliveries = self._outbox.deliveries()
        fresh = [delivery for delivery in deliveries if delivery not in self._registered]
        for start in range(0, len(fresh), _DELIVERIES_AT_ONCE):
            self._outbox.register(self._ledger, fresh[start : start + _DELIVERIES_AT_ONCE])
            beat()
        self._registered = set(deliveries)
        if not has_waiting_intake(self._ledger):  # During a backlog, checking each delivery would be wasted.
            self._ledger.clear_outbox(self._outbox, deliveries)

    def _prune(self, now: float) -> None:
        if now >= self._prune_at:
            gone = prune(self._ledger, time.time() - self._settings.keep_jobs_days * DAY_SECONDS)
            self._prune_at = now + (_BUSY_SECONDS if gone == JOBS_PER_STEP else _PRUNE_SECONDS)

    def _check_released(self) -> None:
        self._capacity = Counter()
        for process in self._presence.processes():
            self._capacity[process.role] += process.capacity
        batches = self._own_batches()
        self._published = {
            b.id: self._published[b.id] for b in batches if b.id in self._published and not b.running
        }
        running = Counter(batch.stage for batch in batches if batch.running)
        for batch in batches:
            if batch.running:
                self._check_claim(batch)
            elif running[batch.stage] < self._capacity[batch.stage]:
                self._check_queued(batch)
            else:
                self._published.pop(batch.id, None)

    def _own_batches(self) -> list[Batch]:
        return outstanding(self._ledger)

    def _check_claim(self, batch: Batch) -> None:
        """Fail a running batch if no process holds its claim's lock any more."""
        claim = self._presence.claim(batch.id)
        if locks.holder(claim) is None:
            self._fail_abandoned(batch)
            claim.unlink(missing_ok=True)

    def _fail_abandoned(self, batch: Batch) -> None:
        if self._ledger.fail(batch.id, TransientError(WORKER_DIED)):
            log.warning(
                "a worker died in a batch", stage=batch.stage.value, store=batch.store, batch=batch.id
            )

    def _check_queued(self, batch: Batch) -> None:
        """Republish a batch that a free worker has not started. If that goes on, mark the stage as stalled."""
        sent, now = self._published.get(batch.id), time.monotonic()
        if sent is None or now - sent.last >= _REPUBLISH_SECONDS:
            self._publish(batch)
        if (sent := self._published.get(batch.id)) and now - sent.first >= self._settings.stall_seconds:
            sent.first = now
            with suppress(OSError):
                self._presence.stall_mark(batch.stage).touch()

    def _release(self) -> None:
        stages = waiting_stages(self._ledger)
        released = outstanding(self._ledger) if stages else []
        # The last stage first: what is nearly done should not wait for what has just begun.
        for stage in reversed(stages):
            for batch in self._releaser.release(stage, self._room_for(stage), released):
                self._publish(batch)

    def _room_for(self, stage: Stage) -> int:
        return self._capacity[stage]

    def _publish(self, batch: Batch) -> None:
        if self._publisher.publish(batch):
            now = time.monotonic()
            self._published.setdefault(batch.id, _PublishTimes(now, now)).last = now
        else:
            # While the broker is down, an unstarted batch does not mean that a worker has stalled.
            self._published.clear()
