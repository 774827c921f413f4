"""How long a live event takes to be recallable, alone and while another store drains a backlog.

Usage: python -m tests.benchmarks.fairness [EVENTS]

It runs `afterturn up` on a real Redis with the built-in reasoner. The backlog is live work too, so only the
taking of turns helps. Exit status 1 if an event took more than 2 seconds.
"""

import os
import statistics
import sys
import tempfile
import time
from contextlib import closing, redirect_stdout
from pathlib import Path

from afterturn.pipeline.events.envelope import seal
from afterturn.pipeline.events.outbox import DeliveryBatcher
from tests.rig import RedisServer, Rig, turn

TARGET_SECONDS = 2


def delay(rig, number):
    """From publishing until recall returns the memory."""
    store, name, started = rig.client.store("quiet"), f"kiln{number}", time.monotonic()
    store.turn_end([{"role": "user", "content": f"Our {name} service uses Postgres."}], session=name).wait(
        120
    )
    assert any(item.type == "memory" and name in item.text for item in store.recall(name).items)
    return time.monotonic() - started


def measure(rig, events):
    rig.up()
    delay(rig, 0)
    alone = [delay(rig, number) for number in range(1, 11)]
    gatherer, started = DeliveryBatcher(rig.client.outbox, backfill=False), time.monotonic()
    for number in range(events):
        gatherer.add(seal(turn(f"Our depot{number} service uses Redis.", f"s{number // 20}"), "noisy"))
    gatherer.flush()
    beside = []
    while rig.client.status("noisy").events.pending:
        beside.append(delay(rig, 11 + len(beside)))
        time.sleep(0.2)
    return alone, beside, time.monotonic() - started


def main(events=10_000):
    with tempfile.TemporaryDirectory() as folder, closing(RedisServer()) as redis:
        rig = Rig(Path(folder, "home"), Path(folder, "log"))
        rig.environment["AFTERTURN_REDIS_URL"] = redis.url
        try:
            alone, beside, seconds = measure(rig, events)
        finally:
            with redirect_stdout(None):
                rig.close()
    print(
        f"{events:,} events drained in {seconds:.1f} s; load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
    )
    for name, delays in (("alone", alone), ("beside the backlog", beside)):
        print(
            f"{name:20}{len(delays):4} events, median {statistics.median(delays):.3f} s, worst {max(delays):.3f} s"
        )
    print(f"ratio of the medians: {statistics.median(beside) / statistics.median(alone):.1f}")
    return int(max(beside) > TARGET_SECONDS)


if __name__ == "__main__":
    raise SystemExit(main(*map(int, sys.argv[1:])))
