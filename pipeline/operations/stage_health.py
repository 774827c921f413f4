"""Whether each stage is making progress and, if it is not, why. `status` and the dashboard both show this."""

import time
from collections import Counter

from afterturn.contracts.jobs import Stage
from afterturn.contracts.results import StageState, StageStatus
from afterturn.pipeline.home.processes import RECONCILER, SILENT_SECONDS, SWEEPER
from afterturn.pipeline.ledger import control, counts, statistics
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.release import outstanding
from afterturn.pipeline.ledger.statistics import OpenJobs
from afterturn.pipeline.ledger.webhooks import Webhooks
from afterturn.pipeline.operations.node_health import NodeHealth

NO_WORKER = "no worker runs; start `afterturn up`"
_IDLE_SECONDS = 300
"""A pipeline that starts and finishes nothing for this long, while a job could run, is stalled."""


class StageHealth:
    """One look at the processes and the open jobs: those of one store, or of all."""

    def __init__(self, ledger: Ledger, nodes: NodeHealth, store: str | None) -> None:
        self._ledger = ledger
        self._nodes = nodes
        self._processes = nodes.processes
        self._pauses = [one for one in control.pauses(ledger) if store is None or one.store in (None, store)]
        self._batches = outstanding(ledger)
        self._open = statistics.open_jobs(ledger, store)
        self._dead = statistics.dead_by_stage(ledger, store)
        self._store = store

    def stages(self, pending: counts.PendingEvents) -> list[StageStatus]:
        """Deliver is left out of a home that does not use it."""
        # An event that is still in the outbox waits for intake, though it has no job yet.
        unregistered = [OpenJobs(Stage.INTAKE, store, 0, time.time()) for store in pending.outbox_stores]
        found = []
        for stage in Stage:
            jobs = [one for one in self._open + unregistered if one.stage == stage]
            if stage == Stage.DELIVER and not (jobs or self._dead[stage] or self._has_webhooks()):
                continue
            state, cause = self._judge(stage, jobs)
            found.append(
                StageStatus(
                    stage=stage,
                    state=state,
                    cause=cause,
                    pending=pending.by_stage[stage],
                    background=sum(one.background for one in jobs),
                    dead=self._dead[stage],
                )
            )
        return found

    def _has_webhooks(self) -> bool:
        return any(self._store in (None, one.store) for one in Webhooks(self._ledger.settings).all())

    def _judge(self, stage: Stage, jobs: list[OpenJobs]) -> tuple[StageState, str | None]:
        for pause in self._pauses:
            if pause.store in (None, self._store) and pause.stage in (None, stage):
                return "paused", f"{pause} is paused"
        free = [one for one in jobs if not any(pause.covers(one.store, stage) for pause in self._pauses)]
        if fault := self._process_fault(stage):
            return ("stalled" if free else "down"), fault
        if free and (fault := self._flow_fault(stage, free)):
            return "stalled", fault
        if stage == Stage.DELIVER and (fault := self._process_fault(SWEEPER)):
            return "down", fault  # The sweeper queues its jobs.
        if reason := next((one.reason for one in free if one.reason), None):
            return "waiting", f"it will try again: {reason}"
        if jobs and not free:
            return "waiting", "its jobs belong to paused stores"
        if self._dead[stage]:
            return "degraded", "it has dead letters"
        return "running", None

    def _process_fault(self, role: str) -> str | None:
        """Why no process of this role can work."""
        if not self._processes:
            return NO_WORKER
        if not (own := [process for process in self._processes if process.role == role]):
            return f"nothing runs for {role}; start `afterturn up`"
        return own[0].frozen_notice() if all(process.is_frozen for process in own) else None

    def _flow_fault(self, stage: Stage, jobs: list[OpenJobs]) -> str | None:
        """Why jobs do not move, though the stage has a worker."""
        if fault := self._process_fault(RECONCILER):
            return fault
        now, batches = time.time(), [batch for batch in self._batches if batch.stage == stage]
        if self._nodes.frozen_batches().intersection(batch.id for batch in batches if batch.running):
            return "a worker is frozen in the middle of a job"
        if not all(batch.running for batch in batches):
            if trouble := self._nodes.broker_problem():
                return trouble
            # The reconciler renews this mark every `stall_seconds` for as long as a batch is not taken.
            marked = self._nodes.stall_marked_at(stage)
            is_recent = now - marked < self._ledger.settings.stall_seconds + SILENT_SECONDS
            if is_recent and not statistics.started_since(self._ledger, marked, stage):
                return "its worker does not take the jobs that are queued for it"
        since = now - _IDLE_SECONDS
        overdue = min(one.oldest for one in jobs) < since
        explained = any(one.reason for one in self._open) or self._pauses or self._batches
        if overdue and not explained and not statistics.started_since(self._ledger, since):
            return f"no job has started for {_IDLE_SECONDS // 60} minutes"
        return None


def stall_notices(stages: list[StageStatus]) -> list[str]:
    """One message for each cause."""
    causes = Counter(one.cause for one in stages if one.state == "stalled")
    return [
        f"{', '.join(one.stage for one in stages if one.state == 'stalled' and one.cause == cause)} "
        f"{'is' if count == 1 else 'are'} stalled: {cause}"
        for cause, count in causes.items()
    ]
