"""Snapshots of the whole pipeline, for the dashboard and the metrics."""

import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, replace

from afterturn.contracts.jobs import Stage
from afterturn.contracts.results import StageState, Status
from afterturn.pipeline.events.outbox import Outbox
from afterturn.pipeline.home.processes import REQUIRED_ROLES, Process, ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.home.unwritable import disk_refuses
from afterturn.pipeline.ledger import control, rebuilds, statistics
from afterturn.pipeline.ledger.control import Spend
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.unregistered import unregistered_deliveries
from afterturn.pipeline.operations.journal_health import damaged_journals
from afterturn.pipeline.operations.local_home import LocalHome
from afterturn.pipeline.operations.node_health import NodeHealth
from afterturn.pipeline.operations.status import Watch
from afterturn.pipeline.store.stores import Stores
from afterturn.pipeline.store.surveys import lock_holders

OUTBOX = "outbox"
"""Stands in for a stage's name, for events that have no job yet."""
LANES = ("live", "backfill")

Queue = tuple[str, str]
"""A stage, or `OUTBOX`, and a lane."""


@dataclass(frozen=True)
class Overview:
    status: Status
    figures: dict[Stage, statistics.StageFigures]
    pauses: list[control.Pause]
    processes: list[Process]
    last_hour: dict[str, list[float]]
    spend: list[Spend]
    """Today's, the largest first."""
    lock_holders: list[tuple[str, str]]
    """Each store whose lock is held, with a description of the holder."""

    @property
    def alerts(self) -> list[str]:
        """The status's problems without the pauses, which are listed apart.

        To `status`, a missing process is a problem only while work waits. Here it always is.
        """
        paused = {pause.notice() for pause in self.pauses}
        found = [problem for problem in self.status.problems if problem not in paused]
        roles = {process.role for process in self.processes}
        missing = [role for role in REQUIRED_ROLES if role not in roles]
        if roles and missing and not any("afterturn up" in problem for problem in found):
            found.insert(0, f"nothing runs for {', '.join(missing)}; start `afterturn up`")
        return found

    @property
    def state(self) -> StageState:
        """One word for the whole pipeline. It is `running` only if nothing at all is wrong."""
        states = {stage.state for stage in self.status.stages}
        if "stalled" in states:
            return "stalled"
        if not self.status.up:
            return "down"
        if control.Pause(None, None) in self.pauses:
            return "paused"
        return "degraded" if self.status.problems or states != {"running"} else "running"


@dataclass(frozen=True)
class Gauges:
    """The pipeline's present state. The counters are keyed by stage, except where noted."""

    queue_depth: Counter[Queue]
    queue_seconds: dict[Queue, float]
    """The age of each queue's oldest entry."""
    dead: Counter[str]
    alive: Counter[str]
    """Running processes that are not frozen, by role."""
    nodes: Counter[str]
    """A cluster's nodes, by state."""
    paused: Counter[str]
    provider_down: Counter[str]
    paused_stores: int
    broker_down: bool
    disk_unwritable: bool
    damaged_journals: int
    ledger_rebuilt: bool

    @property
    def oldest_event_seconds(self) -> float:
        ages = self.queue_seconds.items()
        return max((age for (stage, _), age in ages if stage == OUTBOX or not Stage(stage).own), default=0)


def overview(home: LocalHome) -> Overview:
    with Watch(home.settings) as watch:
        ledger, status = watch.ledger, watch.status()
        figures = statistics.stage_figures(ledger)
        if times := [delivery.accepted for delivery in unregistered_deliveries(ledger, watch.outbox)]:
            waited = time.time() - min(times)
            intake = figures[Stage.INTAKE]
            figures[Stage.INTAKE] = replace(intake, oldest_seconds=max(intake.oldest_seconds, waited))
        return Overview(
            status=status,
            figures=figures,
            pauses=control.pauses(ledger),
            processes=NodeHealth(home.settings).processes,
            last_hour=statistics.last_hour(ledger),
            spend=sorted(control.spend(ledger, 1), key=lambda one: -one.input_tokens - one.output_tokens),
            lock_holders=lock_holders(home.settings, home.stores),
        )


def gauges(settings: Settings) -> Gauges:
    presence = ProcessRegistry(settings.home)
    with closing(Ledger(settings)) as ledger, ledger.replacing_if_damaged():
        depth, seconds = _queues(ledger, Outbox(settings.home))
        held, nodes = control.pauses(ledger), NodeHealth(settings)
        everywhere = {pause.stage for pause in held if pause.store is None}
        return Gauges(
            queue_depth=depth,
            queue_seconds=seconds,
            dead=statistics.dead_by_stage(ledger),
            alive=Counter(process.role for process in nodes.processes if not process.is_frozen),
            nodes=Counter(node.state for node in nodes.nodes()),
            paused=Counter(stage.value for stage in Stage if everywhere & {None, stage}),
            provider_down=Counter(statistics.held_stages(ledger)),
            paused_stores=len({pause.store for pause in held if pause.store}),
            broker_down=nodes.broker_problem() is not None,
            disk_unwritable=disk_refuses(presence.run) or bool(nodes.unwritable_nodes()),
            damaged_journals=len(damaged_journals(Stores(settings))),
            ledger_rebuilt=rebuilds.notice(ledger) is not None,
        )


def pauses(settings: Settings) -> list[control.Pause]:
    with closing(Ledger(settings)) as ledger:
        return control.pauses(ledger)


def _queues(ledger: Ledger, outbox: Outbox) -> tuple[Counter[Queue], dict[Queue, float]]:
    depth: Counter[Queue] = Counter()
    oldest: dict[Queue, float] = {}
    for delivery in unregistered_deliveries(ledger, outbox):
        if events := len(outbox.keys(delivery.name)):
            depth[OUTBOX, LANES[delivery.backfill]] += events
            oldest.setdefault((OUTBOX, LANES[delivery.backfill]), delivery.accepted)
    for stage, backfill, jobs, accepted in statistics.open_by_queue(ledger):
        depth[stage, LANES[backfill]], oldest[stage, LANES[backfill]] = jobs, accepted
    return depth, {queue: max(time.time() - accepted, 0) for queue, accepted in oldest.items()}
