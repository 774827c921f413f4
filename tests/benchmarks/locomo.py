"""How much of each LoCoMo question's evidence recall finds, with default settings.

Usage: python -m tests.benchmarks.locomo FOLDER [HOME]

FOLDER holds `events.jsonl` and `questions.jsonl`. R@10 is the mean share of a question's evidence among the
first ten distinct source messages of the recalled items. Set AFTERTURN_EMBEDDER to measure with vectors.
A HOME that is given is kept, so that a second run need not ingest again.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from afterturn import Client

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


def share_found(items, evidence):
    first = list(dict.fromkeys(source.message for item in items for source in item.sources))[:10]
    return len(set(evidence) & set(first)) / len(set(evidence))


def report(folder, home):
    """Print the results, and return the overall R@10."""
    if not home.exists():
        command = [sys.executable, "-m", "afterturn", "ingest", str(folder / "events.jsonl")]
        subprocess.run(command, env=os.environ | {"AFTERTURN_HOME": str(home)}, check=True)
    shares, seconds = defaultdict(list), []
    with Client(home) as client:
        for row in map(json.loads, (folder / "questions.jsonl").read_text().splitlines()):
            started = time.perf_counter()
            items = client.store(row["store"]).recall(row["question"]).items
            seconds.append(time.perf_counter() - started)
            for group in ("all", CATEGORIES[row["category"]], row["store"]):
                shares[group].append(share_found(items, row["evidence"]))
    for group in sorted(shares, key=lambda group: (group != "all", group not in CATEGORIES.values(), group)):
        print(f"{group:12} R@10 {100 * statistics.mean(shares[group]):5.1f}  of {len(shares[group])}")
    print(f"median recall {1000 * statistics.median(seconds):.1f} ms")
    return {"recall_at_10": 100 * statistics.mean(shares["all"])}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        report(Path(sys.argv[1]), Path(sys.argv[2] if len(sys.argv) > 2 else f"{scratch}/home"))
