"""One event on an idle pipeline: how long its sender waits, and how long until it can be recalled."""

import json
import os
import statistics
import time

from tests.benchmarks.speed.bare_celery import bare_celery
from tests.benchmarks.speed.bench import PATIENCE_SECONDS, against, scratch_rig, timed

QUIET_SECONDS = 0.03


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


def recallable(options):
    with scratch_rig() as rig, bare_celery() as run:

        def remember(number):
            rig.store.turn_end(exchange(number), session=f"s{number}").wait(PATIENCE_SECONDS)

        rig.up()
        ours, hop = at_rest(rig, options.rounds, remember, lambda _: run(1))
        for name in (f"kiln{number}" for number in range(options.rounds)):
            assert any(item.type == "memory" and name in item.text for item in rig.store.recall(name).items)
    yield f"{ours:.1f} ms, a Celery hop {hop:.1f} ms, {ours / hop:.1f} times {against(10, ours <= 10 * hop)}"
