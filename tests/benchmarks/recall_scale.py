"""How much slower recall is in a store ten times the size.

Usage: python -m tests.benchmarks.recall_scale EVENTS_JSONL [SMALL LARGE]

Memories and queries draw their words from the messages of the events, as often as those use them, so most
queries hold words that thousands of memories share. The two stores are asked in turn.
"""

import json
import random
import re
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from afterturn import Client
from afterturn.contracts.changes import ChangeSet
from afterturn.contracts.memories import Memory
from afterturn.pipeline.store.layout import memory_path

PER_COMMIT = 5000
QUERIES = 300


def words_of(path):
    events = map(json.loads, path.read_text().splitlines())
    return re.findall(
        r"[a-z]+", " ".join(m["content"] for event in events for m in event["messages"]).lower()
    )


def fill(store, size, words):
    chance = random.Random(size)
    for first in range(0, size, PER_COMMIT):
        memories = []
        for n in range(first, min(first + PER_COMMIT, size)):
            text, name = " ".join(chance.choices(words, k=14)) + ".", f"{n:012x}"
            since = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=n)
            memories.append(
                Memory(id=name, text=text, valid_from=since, path=memory_path("fact", text, name))
            )
        with store.writing() as writer:
            writer.commit(ChangeSet(stage="remember", memories=memories))


def main(path, small=10_000, large=100_000):
    words, chance = words_of(path), random.Random(0)
    seconds, answered = {small: [], large: []}, dict.fromkeys((small, large), 0)
    with tempfile.TemporaryDirectory() as home, Client(home) as client:
        for size in seconds:
            fill(client.stores.for_writing(str(size)), size, words)
        for _ in range(QUERIES):
            query = " ".join(chance.choices(words, k=9))
            for size, taken in seconds.items():
                started = time.perf_counter()
                answered[size] += bool(client.store(str(size)).recall(query).items)
                taken.append(time.perf_counter() - started)
        for size, taken in seconds.items():
            median, slow = statistics.median(taken), statistics.quantiles(taken, n=20)[-1]
            print(
                f"{size:,}: median {1000 * median:.1f} ms, p95 {1000 * slow:.1f} ms, {answered[size]} answered"
            )
        print(
            f"ratio {statistics.median(seconds[large]) / statistics.median(seconds[small]):.2f}", flush=True
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
