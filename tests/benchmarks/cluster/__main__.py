"""A cluster's speed and cost, on real PostgreSQL and Redis, with every fsync on. All of it runs on this machine.

Usage: python -m tests.benchmarks.cluster [NAME...] --events LOCOMO_EVENTS

With no name, all are run. A missed target is printed as such; only wrong or lost work fails the run.
"""

import argparse
import signal
from pathlib import Path

from tests.benchmarks.cluster import beside_disk, cost, empty_node, releases, scaling, takeover
from tests.benchmarks.selection import run_named

ON_EVENTS = {
    "drain": beside_disk.drain,
    "recall": beside_disk.recall,
    "live": cost.live,
    "backlog": cost.backlog,
}
BENCHMARKS = {
    "takeover": takeover.takeover,
    "scaling": scaling.scaling,
    "releases": releases.releases,
    "empty-node": empty_node.empty_node,
    **ON_EVENTS,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.cluster", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--events", type=Path, help=f"LoCoMo's events, for {', '.join(ON_EVENTS)}")
    for option, default, meaning in (
        ("--backlog", 1500, "events for drain and backlog"),
        ("--live", 300, "events for live"),
        ("--rate", 10, "events a second, for live"),
        ("--rounds", 300, "pairs of timings, for recall"),
        ("--call-ms", 500, "how long the model takes over a call, for scaling"),
        ("--concurrency", 1, "AFTERTURN_MODEL_CONCURRENCY of each node, for scaling"),
        ("--sessions", 108, "events, each in a session of its own, for scaling"),
        ("--history", 2000, "commits in the long history, for empty-node"),
        ("--statements", 0, "list this many of the costliest SQL statements, for live and backlog"),
    ):
        parser.add_argument(option, type=int, default=default, help=f"{meaning} ({default})")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that its servers are ended too.
    run_named(parser, BENCHMARKS, ON_EVENTS)


if __name__ == "__main__":
    main()
