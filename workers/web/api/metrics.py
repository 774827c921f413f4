"""The Prometheus endpoint. Every label value comes from a fixed set, so store names are never exposed."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, product
from typing import get_args

from fastapi import Response
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from afterturn.contracts.jobs import Stage
from afterturn.contracts.results import NodeState
from afterturn.pipeline.home import metrics as measures
from afterturn.pipeline.home.processes import REQUIRED_ROLES
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.operations import monitoring
from afterturn.pipeline.operations.monitoring import LANES, OUTBOX
from afterturn.workers.web.api.access import ClientDep, GrantDep, guarded, require

read_routes = guarded("read")
ROUTERS = (read_routes,)

_STAGES = [stage.value for stage in Stage]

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
    ("event_to_recall", "From an event's acceptance to the commit of its memories.", {"lane": list(LANES)}),
    ("lock_wait", "How long a job waited for a store's lock that it found taken.", {}),
)


@read_routes.get("/metrics", include_in_schema=False)
def metrics(client: ClientDep, grant: GrantDep) -> Response:
    require(grant, None, "read")
    return Response(generate_latest(_HomeCollector(client.settings)), media_type="text/plain; version=0.0.4")


class _HomeCollector(Collector):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def collect(self) -> Iterator[Metric]:
        yield from _gauges(monitoring.gauges(self._settings))
        yield from _totals(measures.totals(self._settings))


def _gauges(now: monitoring.Gauges) -> Iterator[Metric]:
    for name, text, value in (
        ("oldest_pending_seconds", "Age of the oldest pending event.", now.oldest_event_seconds),
        ("paused_stores", "Stores that a pause names.", now.paused_stores),
        ("broker_down", "1 while publishing fails.", int(now.broker_down)),
        ("disk_unwritable", "1 while a home refuses writes.", int(now.disk_unwritable)),
        ("damaged_journals", "Stores whose journal is damaged.", now.damaged_journals),
        ("ledger_rebuilt", "1 from a rebuild of the ledger until it is dismissed.", int(now.ledger_rebuilt)),
    ):
        yield GaugeMetricFamily(f"afterturn_{name}", text, value)
    for name, text, by_queue in (
        ("queue_depth", "Jobs that have not ended; for the outbox, events.", now.queue_depth),
        ("queue_oldest_seconds", "Age of a queue's oldest entry, from its acceptance.", now.queue_seconds),
    ):
        family = GaugeMetricFamily(f"afterturn_{name}", text, labels=["stage", "lane"])
        for queue in product([OUTBOX, *_STAGES], LANES):
            family.add_metric(queue, by_queue.get(queue, 0))
        yield family
    for name, text, label, label_values, counts in (
        ("dead_letters", "Dead jobs that are neither retried nor discarded.", "stage", _STAGES, now.dead),
        ("workers_alive", "Running processes of a role.", "role", REQUIRED_ROLES, now.alive),
        ("nodes", "A cluster's nodes.", "state", get_args(NodeState), now.nodes),
        ("paused", "1 while an operator has paused the stage.", "stage", _STAGES, now.paused),
        ("provider_down", "1 while the stage waits for the provider.", "stage", _STAGES, now.provider_down),
    ):
        family = GaugeMetricFamily(f"afterturn_{name}", text, labels=[label])
        for label_value in label_values:
            family.add_metric([label_value], counts[label_value])
        yield family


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
