"""Snapshots of the whole pipeline, for the dashboard and the metrics."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from afterturn.contracts.errors import AfterturnError
from afterturn.contracts.jobs import Stage
from afterturn.contracts.results import Status
from afterturn.pipeline.events.outbox import Outbox, parse_delivery_name
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger import control, statistics
from afterturn.pipeline.ledger.control import Spend
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations.local_home import LocalHome
from afterturn.pipeline.operations.readiness import disk_refuses
from afterturn.pipeline.operations.status import Watch
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.queries.browsing import store_size
from afterturn.pipeline.store.stores import Stores

OUTBOX = "outbox"
"""Stands in for a stage's name, for events that have no job yet."""
LANES = ("live", "backfill")
_STALLED_SECONDS = 300
"""A stage that finishes nothing while a job waits this long is reported as stalled."""

Queue = tuple[str, str]
"""A stage, or `OUTBOX`, and a lane."""


@dataclass(frozen=True)
class Overview:
    status: Status
    stages: list[statistics.StageFigures]
    paused: set[str | None]
    """The stages that are paused for every store. None stands for all stages."""
    last_hour: dict[str, list[float]]
    spend: list[Spend]
    """Today's, the largest first."""
    lock_holders: list[tuple[str, int]]
    """Each store whose lock is held, with the holder's process id."""

    @property
    def stalled(self) -> list[statistics.StageFigures]:
        return [one for one in self.stages if one.oldest_seconds > _STALLED_SECONDS and not one.per_minute]


@dataclass(frozen=True)
class Gauges:
    """The pipeline's present state. The counters are keyed by stage, except where noted."""

    queue_depth: Counter[Queue]
    queue_seconds: dict[Queue, float]
    """The age of each queue's oldest entry."""
    dead: Counter[str]
    alive: Counter[str]
    """Running processes, by role."""
    paused: Counter[str]
    provider_down: Counter[str]
    paused_stores: int
    broker_down: bool
    disk_unwritable: bool

    @property
    def oldest_event_seconds(self) -> float:
        ages = self.queue_seconds.items()
        return max((age for (stage, _), age in ages if stage == OUTBOX or not Stage(stage).own), default=0)


@dataclass(frozen=True)
class StoreFigures:
    name: str
    pending: int
    paused: bool
    memories: int = 0
    messages: int = 0
    changed: float = 0
    """The time of its last commit, in seconds since the epoch."""
    error: str | None = None
    """Why it cannot be opened."""


def overview(home: LocalHome) -> Overview:
    with Watch(home.settings) as watch:
        ledger = watch.ledger
        return Overview(
            status=watch.status(),
            stages=statistics.stage_figures(ledger),
            paused={pause.stage for pause in control.pauses(ledger) if pause.store is None},
            last_hour=statistics.last_hour(ledger),
            spend=sorted(control.spend(ledger, 1), key=lambda one: -one.input_tokens - one.output_tokens),
            lock_holders=_lock_holders(home.stores),
        )


def gauges(settings: Settings) -> Gauges:
    presence = ProcessRegistry(settings.home)
    with closing(Ledger(settings)) as ledger:
        depth, seconds = _queues(ledger, Outbox(settings.home))
        pauses = control.pauses(ledger)
        everywhere = {pause.stage for pause in pauses if pause.store is None}
        return Gauges(
            queue_depth=depth,
            queue_seconds=seconds,
            dead=statistics.dead_by_stage(ledger),
            alive=Counter(process.role for process in presence.processes() if process.pid),
            paused=Counter(stage.value for stage in Stage if everywhere & {None, stage}),
            provider_down=Counter(statistics.held_stages(ledger)),
            paused_stores=len({pause.store for pause in pauses if pause.store}),
            broker_down=presence.broker_problem() is not None,
            disk_unwritable=disk_refuses(presence.run),
        )


def store_figures(home: LocalHome, names: Sequence[str]) -> list[StoreFigures]:
    """A store that cannot be opened is listed all the same, with its error."""
    with closing(Ledger(home.settings)) as ledger:
        paused = {pause.store for pause in control.pauses(ledger) if pause.stage is None}
        pending = statistics.open_by_store(ledger)

    def figures(name: str) -> StoreFigures:
        try:
            store = home.stores.existing(name)
        except AfterturnError as error:
            return StoreFigures(name, pending[name], name in paused, error=str(error))
        changed = store.layout.journal.stat().st_mtime
        return StoreFigures(name, pending[name], name in paused, *store_size(store.catalog), changed)

    return list(map(figures, names))


def _queues(ledger: Ledger, outbox: Outbox) -> tuple[Counter[Queue], dict[Queue, float]]:
    depth: Counter[Queue] = Counter()
    oldest: dict[Queue, float] = {}
    # The outbox first: an event leaves it only after the ledger has it, so none is missed between the two.
    for delivery in outbox.deliveries():
        if not ledger.knows(delivery) and (events := len(outbox.keys(delivery))):
            accepted, backfill, _ = parse_delivery_name(delivery)
            depth[OUTBOX, LANES[backfill]] += events
            oldest.setdefault((OUTBOX, LANES[backfill]), accepted)
    for stage, backfill, jobs, accepted in statistics.open_by_queue(ledger):
        depth[stage, LANES[backfill]], oldest[stage, LANES[backfill]] = jobs, accepted
    return depth, {queue: max(time.time() - accepted, 0) for queue, accepted in oldest.items()}


def _lock_holders(stores: Stores) -> list[tuple[str, int]]:
    lock = Layout(Path()).lock  # A layout for each store would cost more than looking at its lock.
    held = ((name, locks.holder(stores.folder.joinpath(name, lock))) for name in stores.names())
    return [(name, pid) for name, pid in held if pid is not None]
