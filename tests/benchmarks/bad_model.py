"""What a poor model leaves behind: `python -m tests.benchmarks.bad_model EVENTS COUNT`.

Ingests the first COUNT events in a scratch home, with the model that AFTERTURN_MODEL and AFTERTURN_MODEL_URL
name. Exits 1 if a job is unaccounted for, a stored quote was never said, or a store is damaged. Whether a
memory follows from its quote is for the reader to judge.
"""

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from itertools import islice
from pathlib import Path

INGEST_SECONDS = 1800


def afterturn(home, *arguments):
    command = [Path(sys.executable).with_name("afterturn"), *arguments, "--json"]
    variables = os.environ | {"AFTERTURN_HOME": str(home), "AFTERTURN_URL": "", "AFTERTURN_REDIS_URL": ""}
    return subprocess.run(command, env=variables, stdout=subprocess.PIPE, text=True, timeout=INGEST_SECONDS)


def report_jobs(home, sent):
    """The number of jobs and events that are open, missing, or ended badly without a reason."""
    with closing(sqlite3.connect(home / "ledger.sqlite")) as ledger:
        groups = ledger.execute(
            "SELECT stage, state, reason, count(*), sum(calls), sum(input_tokens), sum(output_tokens) "
            "FROM jobs GROUP BY stage, state, reason ORDER BY min(number)"
        ).fetchall()
        (unaccounted,) = ledger.execute(
            "SELECT count(*) FROM jobs AS job "
            "WHERE NOT (state = 'done' OR state IN ('skipped', 'dead') AND coalesce(reason, '') != '') "
            "OR stage = 'extract' AND state = 'done' "
            "AND NOT EXISTS (SELECT 1 FROM jobs WHERE stage = 'validate' AND event = job.event)"
        ).fetchone()
    for stage, state, reason, jobs, calls, read, written in groups:
        print(f"{stage} {state}: {jobs} jobs, {calls} calls, {read} tokens in, {written} out. {reason or ''}")
    events = json.loads(afterturn(home, "status").stdout)["events"]
    print(f"events: {sent} sent, {events}")
    return unaccounted + abs(sent - events["done"] - events["dead"])


def json_lines(files):
    return [json.loads(row) for file in sorted(files) for row in file.read_bytes().splitlines()]


def report_store(home, store):
    """The number of faults: memories without a true quote, and damage."""
    said = [source.get("content", "") for source in json_lines(store.glob("sources/*.jsonl"))]
    memories = json.loads(afterturn(home, "list", "--all", "--store", store.name).stdout)
    records = [json.loads(file.read_bytes()) for file in sorted(store.glob(".afterturn/history/*/*.json"))]
    dropped = [drop for record in records for drop in record.get("dropped", [])]
    damaged = afterturn(home, "verify", "--store", store.name).returncode != 0
    print(
        f"{store.name}: {len(memories)} stored, {len(dropped)} dropped, verify {'FAILED' if damaged else 'ok'}"
    )
    faults = int(damaged)
    for memory in memories:
        quotes = [source["quote"] for source in memory["sources"] if source["quote"]]
        true = bool(quotes) and all(any(quote in text for text in said) for quote in quotes)
        faults += not true
        print(f"  {memory['status']}: {memory['text']!r}\n    {'quotes' if true else 'NEVER SAID'}: {quotes}")
    for drop in dropped:
        print(f"  dropped: {drop['candidate']['text']!r}\n    {[f['reason'] for f in drop['findings']]}")
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("events", type=Path, help="JSON Lines of distinct events")
    parser.add_argument("count", type=int)
    arguments = parser.parse_args()
    if not os.environ.get("AFTERTURN_MODEL"):
        parser.error("set AFTERTURN_MODEL, and AFTERTURN_MODEL_URL for a local server")
    with arguments.events.open("rb") as file:
        events = list(islice(filter(bytes.strip, file), arguments.count))
    with tempfile.TemporaryDirectory() as scratch:
        home, sample = Path(scratch, "home"), Path(scratch, "events.jsonl")
        sample.write_bytes(b"".join(events))
        print(f"ingest exited with {afterturn(home, 'ingest', sample).returncode}")
        unaccounted = report_jobs(home, len(events))
        faults = sum(report_store(home, store) for store in sorted(home.glob("stores/[!.]*/")))
    print(f"unaccounted for: {unaccounted}; faults in the stores: {faults}")
    return int(bool(unaccounted or faults))


if __name__ == "__main__":
    sys.exit(main())
