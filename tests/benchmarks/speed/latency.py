"""One event on an idle pipeline: how long its sender waits, and how long until it can be recalled."""

import json
import os
import statistics
import time
from contextlib import closing
from functools import partial
from itertools import pairwise

from afterturn.pipeline.ledger.counts import trace
from afterturn.pipeline.ledger.ledger import Ledger
from tests.benchmarks.speed.bare_celery import bare_celery
from tests.benchmarks.speed.bench import PATIENCE_SECONDS, against, scratch_rig, timed

QUIET_SECONDS = 0.03
STEPS = ("publish", "hop", "intake", "hop", "extract", "hop", "validate", "seen by the client")
SYNCS = 14
"""On an event's way: 2 to accept it, and 6 in each of two commits."""


def exchange(number):
    return [
        {"role": "user", "content": f"Our kiln{number} service uses Postgres. Why is its report so slow?"},
        {
            "role": "assistant",
            "content": "The report scans the whole table. An index on the date would help.",
        },
    ]


def write_and_rename(folder, number):
    """With the folder's fsync, without which a rename is not durable."""
    with open(folder / "draft", "wb") as file:
        file.write(json.dumps(exchange(number)).encode())
        file.flush()
        os.fsync(file.fileno())
    os.rename(folder / "draft", folder / str(number))
    descriptor = os.open(folder, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


def at_rest(rig, rounds, *actions):
    """Medians in milliseconds. The actions take turns, and each finds the pipeline idle."""
    seconds = {action: [] for action in actions}
    for number in range(rounds):
        for action in actions:
            rig.client.wait(PATIENCE_SECONDS)
            time.sleep(QUIET_SECONDS)
            seconds[action].append(timed(action, number))
    return [1000 * statistics.median(taken) for taken in seconds.values()]


def publish(options):
    with scratch_rig() as rig:
        rig.up()
        ours, bare = at_rest(
            rig,
            options.rounds,
            lambda number: rig.store.turn_end(exchange(number), session=f"s{number}"),
            lambda number: write_and_rename(rig.home.parent, number),
        )
    yield (
        f"turn_end {ours:.2f} ms, write and rename {bare:.2f} ms, {ours / bare:.2f} times "
        + against(f"2 times plus 1 ms, or {2 * bare + 1:.2f} ms", ours <= 2 * bare + 1)
    )


def steps(ledger, key, sent, accepted, seen):
    """The seconds of each of `STEPS` for one event. The ledger knows when its jobs started and finished."""
    jobs = [moment for job in trace(ledger, key) for moment in (job.started, job.finished)]
    return [later - earlier for earlier, later in pairwise([sent, accepted, *jobs, seen])]


def recallable(options):
    events = []
    with scratch_rig() as rig, bare_celery() as run:

        def remember(number):
            sent = time.time()
            receipt = rig.store.turn_end(exchange(number), session=f"s{number}")
            accepted = time.time()
            receipt.wait(PATIENCE_SECONDS)
            events.append((receipt.event, sent, accepted, time.time()))

        rig.up()
        ours, hop, two_syncs = at_rest(
            rig, options.rounds, remember, lambda _: run(1), partial(write_and_rename, rig.home.parent)
        )
        with closing(Ledger(rig.client.settings)) as ledger:
            taken = zip(*(steps(ledger, *event) for event in events), strict=True)
        for name in (f"kiln{number}" for number in range(options.rounds)):
            assert any(item.type == "memory" and name in item.text for item in rig.store.recall(name).items)
    yield f"{ours:.1f} ms, a Celery hop {hop:.1f} ms, {ours / hop:.1f} times {against(7, ours <= 7 * hop)}"
    medians = (1000 * statistics.median(seconds) for seconds in taken)
    yield ", ".join(f"{step} {ms:.1f}" for step, ms in zip(STEPS, medians, strict=True)) + " ms"
    floor = 3 * hop + SYNCS / 2 * two_syncs
    yield f"3 bare hops and {SYNCS} bare fsyncs alone: {floor:.1f} ms, {floor / hop:.1f} times"
    yield f"the first event, which starts the pool processes: {1000 * (events[0][-1] - events[0][1]):.0f} ms"
