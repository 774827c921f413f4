"""One node on PostgreSQL against one machine on its own disk, with the built-in reasoner. The two take turns."""

from contextlib import contextmanager

from afterturn.pipeline.privacy import redaction
from tests.benchmarks.cluster.bench import scratch_cluster
from tests.benchmarks.speed.bench import against, events_of, medians, scratch_rig, work_off
from tests.cluster_rig import start

DRAIN_TARGET = 0.6
RECALL_TARGET = 1.5
_DRAIN_ROUNDS = 3
_RECALL_EVENTS = 200


@contextmanager
def _both():
    with scratch_rig() as on_disk, scratch_cluster(1) as (nodes, _):
        on_disk.up()
        start(nodes)
        yield on_disk, nodes[0].rig


def drain(options):
    """Both sides' times include publishing."""
    count = options.backlog
    backlogs = [events_of(options.events, count, f"round{number}-") for number in range(_DRAIN_ROUNDS)]

    def draining(rig):
        def run(number):
            redaction._clean_hashes.clear()  # Else the second side would find the texts already searched.
            work_off(rig, backlogs[number])

        work_off(rig, events_of(options.events, 50, "warm"))
        return run

    with _both() as rigs:
        disk, database = medians(_DRAIN_ROUNDS, *map(draining, rigs))
    yield (
        f"{1000 * count / database:.0f} events a second on PostgreSQL, {1000 * count / disk:.0f} on the disk, "
        f"{disk / database:.2f} times {against(DRAIN_TARGET, disk / database >= DRAIN_TARGET)}"
    )


def recall(options):
    """In this process, where no HTTP request hides the difference. The queries are the conversation's messages."""
    events = [event | {"store": "default"} for event in events_of(options.events, _RECALL_EVENTS, "")]
    queries = [event["messages"][0]["content"][:100] for event in events if event.get("messages")]

    def recalling(rig):
        work_off(rig, events)
        assert any(rig.store.recall(query).items for query in queries[:20])
        return lambda number: rig.store.recall(queries[number % len(queries)])

    with _both() as rigs:
        disk, database = medians(options.rounds, *map(recalling, rigs))
    yield (
        f"{database:.2f} ms on PostgreSQL, {disk:.2f} ms on the disk, "
        f"{database / disk:.2f} times {against(RECALL_TARGET, database / disk <= RECALL_TARGET)}"
    )
