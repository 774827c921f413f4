"""The pipeline's status, and waiting for its work to finish."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Self, TypeVar

from afterturn.contracts.errors import DatabaseUnavailable, DiskUnavailable, WaitTimeout
from afterturn.contracts.jobs import Job, Stage
from afterturn.contracts.results import Status, Worker
from afterturn.pipeline.events.outbox import Outbox, parse_delivery_name
from afterturn.pipeline.home import waiting
from afterturn.pipeline.home.processes import REQUIRED_ROLES, ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger import control, counts, internal_jobs, job_queries, rebuilds
from afterturn.pipeline.ledger.budget import Budgets
from afterturn.pipeline.ledger.ledger import Ledger, LedgerReplaced
from afterturn.pipeline.ledger.release import outstanding
from afterturn.pipeline.operations.journal_health import damaged_journals
from afterturn.pipeline.operations.lease import Lease
from afterturn.pipeline.operations.ledger_recovery import recover_jobs
from afterturn.pipeline.operations.node_health import NodeHealth
from afterturn.pipeline.operations.stage_health import NO_WORKER, StageHealth, stall_notices
from afterturn.pipeline.recall.embeddings.progress import Progress
from afterturn.pipeline.store.stores import Stores
from afterturn.pipeline.store.surveys import with_held_dreams

_ENSURE_SECONDS = 0.5
"""How often a wait checks that the workers are alive, and reports progress."""
_FAILOVER_SECONDS = 60
"""A wait that is under way outlasts an outage of the database of this length."""
_Result = TypeVar("_Result")


class Watch:
    """An open ledger and outbox, for reading the status and waiting for jobs. Use it as a context manager."""

    def __init__(self, settings: Settings) -> None:
        self.ledger = Ledger(settings)
        self.outbox = Outbox(settings.home)
        self._presence = ProcessRegistry(settings.home)
        self._stores = Stores(settings)
        self._vectors = Progress(settings, self._presence)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.ledger.close()

    def _from_ledger(self, read: Callable[[], _Result]) -> _Result:
        """Read from a ledger that knows all pending work, which one that was just replaced does not."""

        def attempt() -> _Result:
            self.ledger.reopen_if_outdated()
            with self.ledger.replacing_if_damaged():
                with suppress(
                    DiskUnavailable
                ):  # The notice of the rebuild then says that it is not complete.
                    recover_jobs(self.ledger)
                return read()

        try:
            return attempt()
        except LedgerReplaced:
            return attempt()

    def status(self, store: str | None = None) -> Status:
        return self._from_ledger(lambda: self._status(store))

    def _status(self, store: str | None) -> Status:
        events, pending = counts.count_events_by_stage(self.ledger, self.outbox, store)
        nodes = NodeHealth(self.ledger.settings)
        stages = StageHealth(self.ledger, nodes, store).stages(pending)
        missing, frozen = nodes.missing(), nodes.frozen()
        problems = self._job_obstacles(nodes, store) + self._vectors.problems(store, past=True)
        budgets = Budgets(self.ledger).over(store) if store else Budgets(self.ledger).today()
        notices = [budget.notice() for budget in budgets if budget.is_used_up()]
        problems += [notice for notice in notices if not any(notice in problem for problem in problems)]
        stalls = stall_notices(stages)
        if events.pending and len(missing) == len(REQUIRED_ROLES):
            stalls = [f"{events.pending} pending, and {NO_WORKER}"]
        elif events.pending and missing and not stalls:
            stalls = [
                f"{events.pending} pending, and nothing runs for {', '.join(missing)}; start `afterturn up`"
            ]
        others = [process.frozen_notice() for process in frozen] + nodes.notices() + problems
        problems = stalls + [one for one in others if not any(stall.endswith(one) for stall in stalls)]
        damage = [
            *filter(None, [rebuilds.notice(self.ledger)]),
            *damaged_journals(self._stores, store).values(),
        ]
        problems += [one for one in damage if not any(one in problem for problem in problems)]
        if events.dead:
            problems.append(f"{events.dead} dead-lettered; `afterturn dead list` says why")
        problems += internal_jobs.failures(self.ledger, store)
        problems += [
            f"a dream is held for review; `afterturn dream --store {name}` shows it"
            for name in with_held_dreams(self.ledger.settings, self._stores, store)
        ]
        running = [Worker(stage=p.role, pid=p.pid, node=p.node) for p in nodes.processes]
        stage_names = {stage.value for stage in Stage}
        return Status(
            up=not (missing or frozen),
            workers=[worker for worker in running if worker.stage in stage_names],
            services=[worker for worker in running if worker.stage not in stage_names],
            nodes=nodes.nodes(),
            events=events,
            stages=stages,
            jobs=counts.count_jobs(self.ledger, store),
            problems=problems,
        )

    def obstacles(self, store: str | None = None) -> list[str]:
        """Messages that say why pending work is not progressing."""
        nodes = NodeHealth(self.ledger.settings)
        frozen = [process.frozen_notice() for process in nodes.frozen()]
        return frozen + self._job_obstacles(nodes, store) + self._vectors.problems()

    def _job_obstacles(self, nodes: NodeHealth, store: str | None) -> list[str]:
        # A recorded broker failure stays until the next publish, so it counts only while work is outstanding.
        trouble = nodes.broker_problem() if outstanding(self.ledger) else None
        paused = [
            pause.notice()
            for pause in control.pauses(self.ledger)
            if store is None or pause.store in (None, store)
        ]
        return ([trouble] if trouble else []) + paused + counts.obstacles(self.ledger, store)

    def wait_for_all(
        self, lease: Lease, store: str | None, timeout: float | None, tick: Callable[[], None] | None = None
    ) -> None:
        self._wait_for_vectors_too(
            lambda: not counts.anything_pending(self.ledger, self.outbox, store),
            lambda: [store] if store else self._stores.cached_names(),
            lease,
            timeout,
            tick,
        )

    def wait_for(
        self,
        deliveries: Sequence[str],
        lease: Lease,
        timeout: float | None,
        tick: Callable[[], None] | None = None,
    ) -> None:
        """Wait until the events of these deliveries can be recalled, or are dead-lettered."""
        left = deque(deliveries)

        def finished() -> bool:
            while left and not counts.pending_of(self.ledger, self.outbox, left[0]):
                left.popleft()
            return not left

        self._wait_for_vectors_too(
            finished, lambda: {parse_delivery_name(d)[2] for d in deliveries}, lease, timeout, tick
        )

    def wait_for_job(self, job_id: str, lease: Lease, timeout: float | None) -> Job | None:
        """Returns the finished job, or None if it was erased meanwhile. Obstacles are logged as warnings."""
        stores = [job.store] if (job := job_queries.find_job(self.ledger, job_id)) else []
        tell = waiting.report_once(logging.getLogger("afterturn").warning)
        self._wait_for_vectors_too(
            lambda: not job_queries.is_open(self.ledger, job_id),
            lambda: stores,
            lease,
            timeout,
            lambda: tell(obstacle for store in stores for obstacle in self.obstacles(store)),
        )
        return job_queries.find_job(self.ledger, job_id)

    def _wait_for_vectors_too(
        self,
        jobs_finished: Callable[[], bool],
        stores: Callable[[], Iterable[str]],
        lease: Lease,
        timeout: float | None,
        tick: Callable[[], None] | None,
    ) -> None:
        """Wait for the jobs, then for their embeddings. A failing embedder ends the wait, and is reported."""
        targets: dict[str, int] | None = None

        def finished() -> bool:
            nonlocal targets
            if targets is None and jobs_finished():
                targets = self._vectors.targets(stores())
            return targets is not None and self._vectors.reached(targets)

        self.wait_until(finished, lease, timeout, tick)
        for problem in self._vectors.problems():
            if tick:
                tick()
            else:
                logging.getLogger("afterturn").warning(problem)

    def wait_until(
        self,
        finished: Callable[[], bool],
        lease: Lease,
        timeout: float | None,
        tick: Callable[[], None] | None = None,
    ) -> None:
        """`tick` is called about twice a second."""
        started, last_check = time.monotonic(), 0.0
        answered_at = -math.inf
        while True:
            now = time.monotonic()
            is_overdue = timeout is not None and now - started >= timeout
            try:
                if self._from_ledger(finished):
                    return
                if is_overdue:
                    causes = "".join(f"; {obstacle}" for obstacle in self.obstacles())
                    raise WaitTimeout(f"work is still pending after {timeout:g} s, and stays queued{causes}")
                answered_at = now
                if now - last_check >= _ENSURE_SECONDS:
                    last_check = now
                    lease.ensure()
                    if tick:
                        tick()
            except DatabaseUnavailable:
                if is_overdue or now - answered_at > _FAILOVER_SECONDS:
                    raise
                waiting.pause(_ENSURE_SECONDS)
            # Poll quickly at first and then less often, so that polling does not slow long work.
            waiting.pause(min(0.001 + (now - started) / 100, 0.1))
