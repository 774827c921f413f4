"""The home's figures for Prometheus. Every label comes from a fixed set, so no store's name is among them."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import accumulate, product

from fastapi import Response
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.events.outbox import Outbox, parse_delivery_name
from afterturn.pipeline.home import metrics as measures
from afterturn.pipeline.home.processes import REQUIRED_ROLES, ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.control import pauses
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.workers.web.api.access import TheClient, TheGrant, guarded, require
from afterturn.workers.web.api.readiness import disk_refuses, held_stages

reading = guarded("read")
ROUTERS = (reading,)

_STAGES = [stage.value for stage in Stage]
_LANES = ["live", "backfill"]
_OUTBOX = "outbox"

# Name, help, and each label's values. All series start at zero, so that `increase` sees their first step.
_COUNTERS = (
    (
        "jobs",
        "Runs of jobs, by how they ended.",
        {"stage": _STAGES, "outcome": ["done", "skipped", "failed"]},
    ),
    ("verdicts", "Candidates judged.", {"verdict": ["pass", "correct", "drop", "quarantine"]}),
    ("model_calls", "Model calls made by jobs.", {"stage": _STAGES}),
    ("tokens", "Model tokens used by jobs.", {"stage": _STAGES, "direction": ["input", "output"]}),
)
_HISTOGRAMS: tuple[tuple[str, str, dict[str, list[str]]], ...] = (
    ("stage", "How long a batch ran.", {"stage": _STAGES}),
    ("event_to_recall", "From an event's acceptance to the commit of its memories.", {"lane": _LANES}),
    ("lock_wait", "How long a job waited for a store's lock that it found taken.", {}),
)


@reading.get("/metrics", include_in_schema=False)
def metrics(client: TheClient, grant: TheGrant) -> Response:
    require(grant, None, "read")
    return Response(generate_latest(_Home(client.settings)), media_type="text/plain; version=0.0.4")


class _Home(Collector):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def collect(self) -> Iterator[Metric]:
        with closing(Ledger(self._settings)) as ledger:
            yield from _queues(ledger, Outbox(self._settings.home))
            yield from _obstacles(ledger, ProcessRegistry(self._settings.home))
        yield from _totals(measures.totals(self._settings))


def _queues(ledger: Ledger, outbox: Outbox) -> Iterator[Metric]:
    depth: Counter[tuple[str, str]] = Counter()
    since: dict[tuple[str, str], float] = {}
    # The outbox first: an event leaves it only after the ledger has it, so none is missed between the two.
    for delivery in outbox.deliveries():
        if not ledger.knows(delivery) and (events := len(outbox.keys(delivery))):
            accepted, backfill, _ = parse_delivery_name(delivery)
            depth[_OUTBOX, _LANES[backfill]] += events
            since.setdefault((_OUTBOX, _LANES[backfill]), accepted)
    for stage, backfill, jobs, accepted in ledger.db.execute(
        "SELECT stage, backfill, count(*), min(coalesce(accepted, created)) FROM jobs INDEXED BY open_jobs "
        "LEFT JOIN events ON key = event WHERE open = 1 GROUP BY stage, backfill"
    ):
        depth[stage, _LANES[backfill]], since[stage, _LANES[backfill]] = jobs, accepted
    ages = {queue: max(time.time() - accepted, 0) for queue, accepted in since.items()}
    of_events = (age for (stage, _), age in ages.items() if stage == _OUTBOX or not Stage(stage).own)
    yield GaugeMetricFamily(
        "afterturn_oldest_pending_seconds", "Age of the oldest pending event.", max(of_events, default=0)
    )
    for name, text, values in (
        ("afterturn_queue_depth", "Jobs that have not ended; for the outbox, events.", depth),
        ("afterturn_queue_oldest_seconds", "Age of the oldest of them, from its acceptance.", ages),
    ):
        family = GaugeMetricFamily(name, text, labels=["stage", "lane"])
        for queue in product([_OUTBOX, *_STAGES], _LANES):
            family.add_metric(queue, values.get(queue, 0))
        yield family


def _obstacles(ledger: Ledger, presence: ProcessRegistry) -> Iterator[Metric]:
    sql = "SELECT stage, count(*) FROM jobs INDEXED BY dead_jobs WHERE state = 'dead' GROUP BY stage"
    dead = Counter(dict(ledger.db.execute(sql).fetchall()))
    alive = Counter(process.role for process in presence.processes() if process.pid)
    paused = pauses(ledger)
    stopped = {stage for stage in _STAGES for p in paused if p.store is None and p.stage in (None, stage)}
    for name, text, label, names, values in (
        ("dead_letters", "Dead jobs that are neither retried nor discarded.", "stage", _STAGES, dead),
        ("workers_alive", "Running processes of a role.", "role", REQUIRED_ROLES, alive),
        ("paused", "1 while an operator has paused the stage.", "stage", _STAGES, Counter(stopped)),
        (
            "provider_down",
            "1 while it waits for the provider.",
            "stage",
            _STAGES,
            Counter(held_stages(ledger)),
        ),
    ):
        family = GaugeMetricFamily(f"afterturn_{name}", text, labels=[label])
        for each in names:
            family.add_metric([each], values[each])
        yield family
    stores = {pause.store for pause in paused if pause.store}
    yield GaugeMetricFamily("afterturn_paused_stores", "Stores that a pause names.", len(stores))
    yield GaugeMetricFamily(
        "afterturn_broker_down", "1 while publishing fails.", int(presence.broker_problem() is not None)
    )
    yield GaugeMetricFamily(
        "afterturn_disk_unwritable", "1 while the home refuses writes.", int(disk_refuses(presence.run))
    )


def _totals(found: Counter[str]) -> Iterator[Metric]:
    for name, text, labels in _COUNTERS:
        counter = CounterMetricFamily(f"afterturn_{name}", text, labels=list(labels))
        for values in product(*labels.values()):
            counter.add_metric(values, found[measures.key(name, *values)])
        yield counter
    for name, text, labels in _HISTOGRAMS:
        family = HistogramMetricFamily(f"afterturn_{name}_seconds", text, labels=list(labels))
        for values in product(*labels.values()):
            counts, seconds = measures.histogram(found, name, *values)
            buckets = zip(map(floatToGoString, measures.BUCKET_SECONDS), accumulate(counts), strict=True)
            family.add_metric(values, list(buckets), seconds)
        yield family
