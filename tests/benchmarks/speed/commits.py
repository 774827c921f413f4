"""The cost of one commit, in a store and in one a tenth of its size."""

import tempfile
from functools import partial

from afterturn import Client
from tests.benchmarks.recall_scale import fill
from tests.benchmarks.speed.bench import against, medians

WORDS = [f"word{rank}" for rank in range(1, 2000) for _ in range(2000 // rank)] + ["service", "uses"] * 500
"""As in real text, a few are in most memories. Two of those are in each new one."""


def remember(store, number):
    """A whole write: the lock, the search for what it supersedes, the journal, the index and `MEMORY.md`."""
    assert store.remember(f"Our kiln{number} service uses Postgres.").status == "active"


def commit(options):
    sizes = options.memories // 10, options.memories
    with tempfile.TemporaryDirectory() as home, Client(home) as client:
        for size in sizes:
            fill(client.stores.for_writing(str(size)), size, WORDS)
        small, large = medians(options.rounds, *(partial(remember, client.store(str(n))) for n in sizes))
        yield (
            f"{small:.1f} ms at {sizes[0]:,} memories, {large:.1f} ms at {sizes[1]:,}, "
            f"{large / small:.2f} times {against(1.5, large <= 1.5 * small)}"
        )
