"""The whole pipeline with a real model: `python -m tests.benchmarks.real_inference EVENTS URL`.

Sends turns to a scratch home with real Redis and real workers, whose model is the OpenAI-compatible server at
URL, such as llama.cpp's. Prints how the jobs ended, each memory beside its quote, and what was dropped.
Exits 1 if a job is dead or unfinished, a stored quote was never said, or a store is damaged. Whether a memory
follows from its quote is for the reader to judge.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict, deque
from contextlib import closing, redirect_stdout, suppress
from itertools import chain, zip_longest
from pathlib import Path

from tests.rig import RedisServer, Rig, until

REQUEST_SECONDS = 900
"""A model on a CPU can take minutes over one answer."""
POLL_SECONDS = 2
JOB_TOTALS = ("attempts", "calls", "input_tokens", "output_tokens")

# `up` forks its workers, so they all inherit the recording.
UP_WITH_RECORDING = """
import os, sys
from pathlib import Path
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.recording import Recording
from afterturn.workers.cli.entry import start

Model.recording = Recording.for_recording(Path(sys.argv.pop(1)), os.environ["AFTERTURN_MODEL"])
start()
"""


def json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def first_turns(path, count):
    """`count` turns by store, taken in equal shares from the start of each store's conversation."""
    by_store = defaultdict(list)
    for event in json_lines(path):
        if event.get("kind") == "turn_end":
            by_store[event.get("store", "default")].append(event)
    chosen = defaultdict(list)
    for event in list(filter(None, chain.from_iterable(zip_longest(*by_store.values()))))[:count]:
        chosen[event.get("store", "default")].append(event)
    return chosen


def start_pipeline(rig, recording):
    with rig.log.open("ab") as log:
        command = [sys.executable, "-c", UP_WITH_RECORDING, recording, "up", "--port", "0"]
        subprocess.Popen(command, env=rig.environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    until(lambda: rig.client.status().up)


def send_live(rig, turns, minutes):
    """Send each turn when its store's last one has ended, so that every run asks the model the same questions."""
    unsent = {store: deque(events) for store, events in turns.items()}
    deadline = time.monotonic() + 60 * minutes
    while time.monotonic() < deadline and (any(unsent.values()) or rig.client.status().events.pending):
        for store, events in unsent.items():
            if events and not rig.client.status(store).events.pending:
                rig.hook(events.popleft())
        time.sleep(POLL_SECONDS)


def report_jobs(rig, turns):
    """The number of faults: turns that are not done, and jobs that are dead."""
    jobs, done = rig.jobs(), rig.client.status().events.done
    print(f"{done} of {turns} turns done")
    for stage, state, reason in dict.fromkeys((job.stage, job.state, job.reason) for job in jobs):
        alike = [job for job in jobs if (job.stage, job.state, job.reason) == (stage, state, reason)]
        totals = ", ".join(f"{sum(getattr(job, name) for job in alike)} {name}" for name in JOB_TOTALS)
        print(f"{stage} {state}: {len(alike)} jobs, {totals}. {reason or ''}")
    return turns - done + sum(job.state == "dead" for job in jobs)


def report_store(rig, name):
    """The number of faults: memories whose quote is not in the message that they cite, and damage."""
    folder, store = rig.home / "stores" / name, rig.client.store(name)
    said = {
        source["id"]: source.get("content", "")
        for file in folder.glob("sources/*.jsonl")
        for source in json_lines(file)
    }
    memories = rig.json("list", "--all", "--store", name)
    records = [json.loads(file.read_bytes()) for file in sorted(folder.glob(".afterturn/history/*/*.json"))]
    dropped = [drop for record in records for drop in record.get("dropped", [])]
    faults = len(store.verify().damage)
    print(f"{name}: {len(memories)} stored, {len(dropped)} dropped, verify {'FAILED' if faults else 'ok'}")
    for memory in memories:
        quotes = [(source["message"], source["quote"]) for source in memory["sources"]]
        real = bool(quotes) and all(quote and quote in said.get(message, "") for message, quote in quotes)
        faults += not real
        print(f"  {memory['status']}: {memory['text']!r}\n    {'quotes' if real else 'NEVER SAID'}: {quotes}")
    for drop in dropped:
        print(f"  dropped: {drop['candidate']['text']!r}")
        for finding in drop["findings"]:
            print(f"    {finding.get('by', 'rules')}: {finding['reason']!r}")
    return faults


def read_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("events", type=Path, help="JSON Lines of events")
    parser.add_argument("url", help="such as http://127.0.0.1:8080/v1")
    parser.add_argument("--model", default="openai:SmolLM2-1.7B-Instruct", help="as in AFTERTURN_MODEL")
    parser.add_argument("--turns", type=int, default=50)
    parser.add_argument("--minutes", type=float, default=120, help="when to stop waiting, and report")
    parser.add_argument(
        "--record", type=Path, help="a file of answers; those that it holds are not asked again"
    )
    return parser.parse_args()


def main():
    arguments = read_arguments()
    turns = first_turns(arguments.events, arguments.turns)
    if not turns:
        sys.exit(f"{arguments.events} holds no turn_end event")
    with tempfile.TemporaryDirectory() as scratch, closing(RedisServer()) as redis:
        rig = Rig(Path(scratch, "home"), Path(scratch, "log"))
        rig.environment |= {
            "AFTERTURN_REDIS_URL": redis.url,
            "AFTERTURN_MODEL": arguments.model,
            "AFTERTURN_MODEL_URL": arguments.url,
            "AFTERTURN_MODEL_TIMEOUT": str(REQUEST_SECONDS),
            "AFTERTURN_JOB_SECONDS": str(4 * REQUEST_SECONDS),
        }
        try:
            start_pipeline(rig, arguments.record or Path(scratch, "answers.jsonl"))
            with suppress(KeyboardInterrupt):  # An interrupted run still reports what it has.
                send_live(rig, turns, arguments.minutes)
            faults = report_jobs(rig, sum(map(len, turns.values())))
            faults += sum(report_store(rig, store) for store in turns)
        finally:
            with redirect_stdout(None):
                rig.close()
    print(f"faults: {faults}")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
