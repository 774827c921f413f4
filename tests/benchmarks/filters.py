"""Whether a filter finds a rare match in a large store, and what filters and expiry cost.

Usage: python -m tests.benchmarks.filters EVENTS_JSONL [SIZE]

Memories draw their words from the messages of the events, as in `recall_scale`. The oldest few each have a
tag of their own. Each of those is asked for by its two commonest words, which thousands of newer memories share.
"""

import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

from afterturn import Client
from afterturn.contracts.changes import ChangeSet
from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.common_words import LIGHT
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.store.layout import memory_path
from tests.benchmarks.recall_scale import PER_COMMIT, words_of

RARE = 100


def memory(number, text):
    name = f"{number:012x}"
    return Memory(
        id=name,
        text=text,
        path=memory_path("fact", text, name),
        valid_from=datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=number),
        tags=[f"half-{number % 2}", *([f"rare-{number}"] if number < RARE else [])],
        metadata={"project": number % 100},
    )


def measure(store, title, queries, options_for):
    """The query with a number looks for the memory with that number."""
    seconds, found = [], 0
    for number, query in enumerate(queries):
        started = time.perf_counter()
        items = store.recall(query, **options_for(number)).items
        seconds.append(time.perf_counter() - started)
        found += f"{number:012x}" in [item.id for item in items]
    median, slow = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
    print(
        f"{title}: found {found} of {len(queries)}, median {1000 * median:.1f} ms, p95 {1000 * slow:.1f} ms"
    )


def main(path, size=100_000):
    words, chance = words_of(path), random.Random(0)
    texts = [chance.choices(words, k=14) for _ in range(size)]
    counts = Counter({word: n for word, n in Counter(words).items() if set(content_stems(word)) - LIGHT})
    queries = [
        " ".join(sorted(sorted(set(text)), key=lambda word: -counts[word])[:2]) for text in texts[:RARE]
    ]
    with tempfile.TemporaryDirectory() as home, Client(home) as client:
        for first in range(0, size, PER_COMMIT):
            numbers = range(first, min(first + PER_COMMIT, size))
            with client.stores.for_writing("default").writing() as writer:
                memories = [memory(number, " ".join(texts[number]) + ".") for number in numbers]
                writer.commit(ChangeSet(stage="remember", memories=memories))
        store = client.store("default")
        measure(store, "no filter", queries, lambda _: {})
        measure(store, "a tag that one memory has", queries, lambda n: {"tags": [f"rare-{n}"]})
        measure(store, "metadata that 1% have", queries, lambda n: {"metadata": {"project": n % 100}})
        measure(store, "a tag that half have", queries, lambda n: {"tags": [f"half-{n % 2}"]})
        store.remember("This has expired.", expires="0s")
        measure(store, "no filter, once a memory has expired", queries, lambda _: {})


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
