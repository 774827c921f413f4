"""The pipeline's speed, each figure a ratio in one run, on a real Redis and with every fsync on.

Usage: python -m tests.benchmarks.speed [NAME...] --events LOCOMO_EVENTS

With no name, all are run. A missed target is printed as such; only wrong or lost work fails the run.
"""

import argparse
from pathlib import Path

from tests.benchmarks.selection import run_named
from tests.benchmarks.speed import backlog, calls, commits, idling, in_flight, latency, model

ON_EVENTS = {"drain": backlog.drain, "model": model.drain, "calls": calls.calls, "memory": backlog.memory}
BENCHMARKS = {
    "publish": latency.publish,
    "recallable": latency.recallable,
    "idle": idling.idle,
    "in-flight": in_flight.in_flight,
    "commit": commits.commit,
    **ON_EVENTS,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.speed", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--events", type=Path, help=f"LoCoMo's events, for {', '.join(ON_EVENTS)}")
    parser.add_argument("--mem0", metavar="PYTHON", help="a Python with mem0ai and fastembed, for calls")
    for option, default, meaning in (
        ("--rounds", 100, "pairs of timings, for publish, recallable and commit"),
        ("--backlog", 1500, "events for drain and model, and in the shorter backlog of memory"),
        ("--messages", 200, "for calls"),
        ("--stores", 1000, "for idle"),
        ("--seconds", 50, "how long idle watches; stores are swept once in 50"),
        ("--memories", 100_000, "in the larger store of commit"),
        ("--call-ms", 500, "how long the model takes over a call, for model"),
        ("--concurrency", 16, "AFTERTURN_MODEL_CONCURRENCY, for model"),
    ):
        parser.add_argument(option, type=int, default=default, help=f"{meaning} ({default})")
    parser.add_argument(
        "--apart", action="store_true", help="a session, and so a call, for each event of model"
    )
    run_named(parser, BENCHMARKS, ON_EVENTS)


if __name__ == "__main__":
    main()
