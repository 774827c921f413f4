"""Backs up a home while real workers drain a stream of events, then restores and drains each backup.

Usage: python -m tests.benchmarks.backup_under_load [BACKUPS]

Each event states one fact of its own. Exit status 1 if a restored home lacks an event that was acknowledged before
its backup began, holds one twice, holds a message without its memory, or fails `verify`.
"""

import itertools
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing, contextmanager, redirect_stdout
from pathlib import Path

from tests.rig import RedisServer, Rig, until

STORES = 4
EVENTS_A_SECOND = 25


@contextmanager
def rig_in(folder, name, redis):
    rig = Rig(Path(folder, name), Path(folder, f"{name}.log"))
    rig.environment["AFTERTURN_REDIS_URL"] = redis.url
    try:
        yield rig
    finally:
        with redirect_stdout(None):
            rig.close()


def publish(rig, acknowledged, stop):
    for number in itertools.count():
        if stop.wait(1 / EVENTS_A_SECOND):
            return
        text = f"Our depot{number} service uses Redis."
        store = rig.client.store(f"store{number % STORES}")
        store.turn_end([{"role": "user", "content": text}], session=f"s{number // 20}")
        acknowledged.append(text)


def check(rig, file, acknowledged):
    """Returns whether the restored home is right."""
    rig.run("restore", file)
    pending = rig.client.status().events.pending
    rig.up()
    until(lambda: not rig.client.status().events.pending, 600)
    stores = [rig.client.store(f"store{number}") for number in range(STORES)]
    quoted = Counter(cited.quote for store in stores for memory in store.list() for cited in memory.sources)
    verified = [store.verify() for store in stores]
    faults = {
        "lost": len(set(acknowledged) - set(quoted)),
        "twice": quoted.total() - len(quoted),
        "without a memory": sum(one.messages for one in verified) - quoted.total(),
        "dead": rig.client.status().events.dead,
        "damaged": sum(len(one.damage) for one in verified),
    }
    print(f"{len(acknowledged)} acknowledged before, {pending} pending, {len(quoted)} stored: {faults}")
    return not any(faults.values())


def main(backups=5):
    acknowledged, taken, stop = [], [], threading.Event()
    with tempfile.TemporaryDirectory() as folder, closing(RedisServer()) as redis:
        with rig_in(folder, "home", redis) as rig:
            rig.up()
            (publisher := threading.Thread(target=publish, args=(rig, acknowledged, stop))).start()
            try:
                for number in range(backups):
                    time.sleep(1)
                    taken.append((f"{folder}/{number}.tar.gz", list(acknowledged)))
                    rig.run("backup", taken[-1][0])
            finally:
                stop.set()
                publisher.join()
        right = []
        for number, (file, before) in enumerate(taken):
            with rig_in(folder, f"restored{number}", redis) as rig:
                right.append(check(rig, file, before))
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
