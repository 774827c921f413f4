"""Disk use: what an event adds to a large store, with its share of the ledger, and what an idle store takes.

Blocks are what the file system allocates, as `du` shows. Targets are half and a third of release ec51f78's.
"""

import argparse
import gc
import json
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.store.write_ahead_logs import checkpoint, remove_logs
from tests.benchmarks.inline_home import scratch_client
from tests.inline import assistant, drain, user

PARTS = ("index", "history", "memories", "sources", "ledger")


def usage(home, folder=""):
    """Bytes and allocated bytes, each by the part of the home."""
    gc.collect()  # It closes the connections of the stages that have run.
    remove_logs(home)  # As happens when the workers stop.
    checkpoint(home / "ledger.sqlite")
    sizes, blocks = Counter(), Counter()
    for path in (home / folder).rglob("*"):
        part = next((part for part in PARTS if part in str(path.relative_to(home))), "other")
        part = "open databases" if path.name.endswith("-shm") else part
        sizes[part] += path.stat().st_size if path.is_file() else 0
        blocks[part] += path.stat().st_blocks * 512
    return sizes, blocks


def report(title, before, after, count, target):
    print(f"{title} (target {target} kB)")
    for unit, old, new in zip(("bytes", "blocks"), before, after, strict=True):
        parts = ", ".join(f"{part} {added / count / 1000:.1f}" for part, added in (new - old).most_common())
        print(f"  {(new - old).total() / count / 1000:6.1f} kB in {unit}: {parts}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("events", type=Path, help="LoCoMo's events")
    parser.add_argument("--backlog", type=int, default=3000)
    parser.add_argument("--live", type=int, default=300)
    parser.add_argument("--facts", type=int, default=1000)
    parser.add_argument("--idle", type=int, default=20)
    options = parser.parse_args()
    events = [json.loads(line) for line in options.events.read_text().splitlines()]
    numbered = enumerate(cycle(events))

    with scratch_client() as client:
        home, store = load_settings().home, client.store("large")

        def send(count, after_each):
            for number, event in islice(numbered, count):
                session = f"{number // len(events)}-{event['store']}-{event['session']}"
                store.turn_end(event["messages"], session=session, user=f"user-{session[:9]}")
                after_each()
            drain()

        send(1, drain)
        start = usage(home)
        send(options.backlog, lambda: None)
        report("An event of a backlog", start, start := usage(home), options.backlog, 5.75)
        send(options.live, drain)
        report("An event that arrives alone", start, usage(home), options.live, 5.75)

        start = usage(home)
        for number in range(options.facts):
            turn = [user(f"I live in Town{number}."), assistant("Noted. I will keep that in mind.")]
            store.turn_end(turn, session=f"facts-{number // 10}", user=f"user-{number // 10}")
        drain()
        report("An event of a backlog that gives a memory", start, usage(home), options.facts, 5.75)

        start = usage(home, "stores")
        for number in range(options.idle):
            client.store(f"idle-{number}").turn_end([user("I live in Lisbon."), assistant("Noted.")])
        drain()
        report("An idle store of one memory", start, usage(home, "stores"), options.idle, 99)


if __name__ == "__main__":
    main()
