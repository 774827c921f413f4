"""LoCoMo beside mem0 in one run: R@10, median recall time, and messages made searchable a second.

Usage: python -m tests.benchmarks.beside_mem0 FOLDER MEM0_PYTHON

Our intake is the whole `afterturn ingest` command, with its start, extraction and validation; mem0's is the
sum of its `add` calls. Each question is put to all three in turn, so that they meet the same load.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from afterturn import Client
from tests.benchmarks.locomo import CATEGORIES, share_found
from tests.benchmarks.mem0_peer import MODEL, Mem0Peer


def ingest(events, home, embedder):
    home.mkdir(0o700)
    (home / "afterturn.toml").write_text(f'embedder = "{embedder}"\n' if embedder else "")
    command, started = [sys.executable, "-m", "afterturn", "ingest", str(events)], time.perf_counter()
    subprocess.run(command, env=os.environ | {"AFTERTURN_HOME": str(home)}, check=True)
    return time.perf_counter() - started


def ask_us(client, row):
    started = time.perf_counter()
    items = client.store(row["store"]).recall(row["question"]).items
    seconds = time.perf_counter() - started
    return share_found(items, row["evidence"]), seconds


def ask_mem0(peer, row):
    found, seconds = peer.search(row["store"], row["question"])
    return len(set(found) & set(row["evidence"])) / len(set(row["evidence"])), seconds


def measure(folder, python, scratch, stack):
    events = folder / "events.jsonl"
    messages = [
        (e["store"], m) for e in map(json.loads, events.read_text().splitlines()) for m in e["messages"]
    ]
    intake, askers = {}, {}
    for name, embedder in (("keywords", None), ("MiniLM", MODEL)):
        intake[name] = ingest(events, scratch / name, embedder)
        askers[name] = partial(ask_us, stack.enter_context(Client(scratch / name)))
    peer = stack.enter_context(closing(Mem0Peer(python, scratch / "mem0")))
    intake["mem0"] = sum(peer.add(store, f"{m['name']}: {m['content']}", m["id"]) for store, m in messages)
    askers["mem0"] = partial(ask_mem0, peer)
    shares, seconds = defaultdict(list), defaultdict(list)
    for row in map(json.loads, (folder / "questions.jsonl").read_text().splitlines()):
        for name, ask in askers.items():
            share, took = ask(row)
            seconds[name].append(took)
            for group in ("all", CATEGORIES[row["category"]]):
                shares[name, group].append(share)
    groups = ["all", *CATEGORIES.values()]
    print(" " * 9 + "".join(f"{title:>12}" for title in [*groups, "median ms", "of mem0's", "messages/s"]))
    for name in askers:
        median = statistics.median(seconds[name])
        print(
            f"{name:9}"
            + "".join(f"{100 * statistics.mean(shares[name, group]):12.1f}" for group in groups)
            + f"{1000 * median:12.1f}{median / statistics.median(seconds['mem0']):12.2f}"
            + f"{len(messages) / intake[name]:12.0f}"
        )


if __name__ == "__main__":
    os.environ.pop("AFTERTURN_EMBEDDER", None)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        measure(Path(sys.argv[1]), sys.argv[2], Path(scratch), stack)
