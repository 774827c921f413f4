"""What a dream retires, and recall before and after it. No model is used.

Usage: python -m tests.benchmarks.dream DATA

DATA holds the folders `fact-consolidation` and `locomo`, as their own benchmarks read them. Idle events are
left out, so that nothing dreams before the first measurement.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from afterturn import Client
from afterturn.pipeline.operations import dreams
from tests.benchmarks.fact_consolidation import ingest, measure, rows
from tests.benchmarks.locomo import share_found


def facts(client, questions):
    store = client.store(client.stores.names()[0])
    single, multi = ([q for q in questions if (q["hops"] == "single") == one] for one in (True, False))
    return {
        "single-hop, first item": measure(store, single, "low")[0],
        "multi-hop, first ten": measure(store, multi, "high")[1],
    }


def locomo(client, questions):
    shares = [
        share_found(client.store(q["store"]).recall(q["question"]).items, q["evidence"]) for q in questions
    ]
    return {"R@10": 100 * statistics.mean(shares)}


def statuses(client):
    return Counter(
        memory.status for name in client.stores.names() for memory in client.store(name).list(all=True)
    )


def dream_all(client):
    started = time.perf_counter()
    reports = [dreams.dream(client, name) for name in client.stores.names()]
    return reports, time.perf_counter() - started


def run(folder, score):
    with tempfile.TemporaryDirectory() as scratch, Client(f"{scratch}/home") as client:
        events = [e | {"kind": "turn_end"} for e in rows(folder / "events.jsonl") if e.get("messages")]
        Path(scratch, "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
        ingest(Path(scratch, "events.jsonl"), f"{scratch}/home")
        questions = rows(folder / "questions.jsonl")
        held, before = statuses(client), score(client, questions)
        (reports, first), (again, second) = dream_all(client), dream_all(client)
        left, after = statuses(client), score(client, questions)
    total, actions = held.total(), Counter(change.action for report in reports for change in report.changes)
    print(
        f"{folder.name}: {total} memories; the dreams: {dict(Counter(r.outcome for r in reports))} {dict(actions)}"
    )
    print(f"  retired: {1 - held['active'] / total:.1%} before, {1 - left['active'] / total:.1%} after")
    for name in before:
        print(f"  {name}: {before[name]:.2f} before, {after[name]:.2f} after")
    print(
        f"  a second dream: {sum(len(r.changes) for r in again)} changes, in {second / first:.2f} of the time"
    )


if __name__ == "__main__":
    for variable in [variable for variable in os.environ if variable.startswith("AFTERTURN_")]:
        del os.environ[variable]
    run(Path(sys.argv[1], "fact-consolidation"), facts)
    run(Path(sys.argv[1], "locomo"), locomo)
