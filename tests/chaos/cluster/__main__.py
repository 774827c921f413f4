"""Events go to three nodes over HTTP under faults. Exits 1 if anything is lost, doubled, damaged or stuck.

    python -m tests.chaos.cluster --seed 1 --events 10000 --stores 20 --faults 200

The seed fixes the events and the order of the faults. The stores are checked on each node and on a new, empty one,
against a run of the same events on one machine without faults.
"""

import argparse
import os
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from multiprocessing import get_context
from pathlib import Path

from afterturn import Client
from afterturn.testing import ScriptedModel
from tests.chaos import outcome, workload
from tests.chaos.cluster.database import Progress, ReplicatedDatabase
from tests.chaos.cluster.faults import OVERTAKEN, Faults
from tests.chaos.cluster.launch import SAFEGUARDS
from tests.chaos.cluster.sender import Sender
from tests.chaos.cluster.traps import Traps
from tests.chaos.pipeline import Stuck
from tests.cluster_rig import cluster, node_home, start

SETTINGS = {
    "AFTERTURN_MAX_ATTEMPTS": "50",
    "AFTERTURN_RETRY_SECONDS": "0.02",
    "AFTERTURN_MODEL_CONCURRENCY": "3",
    "AFTERTURN_WORKER_NICE": "0",  # Or other tests on the same cores would starve the workers.
}
_NODES = 3
_WAVES_BEHIND = 12
"""Enough for the waves to go on while some stores wait for a node that is gone."""


def read_options():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos.cluster", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--events", type=int, default=10_000)
    parser.add_argument("--stores", type=int, default=20)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--without", choices=SAFEGUARDS, action="append", default=[], help="take this out")
    parser.add_argument("--patience", type=float, default=90, help="seconds in which some job must end")
    parser.add_argument("--log", type=Path, help="keep the nodes' log in this file")
    options = parser.parse_args()
    options.waves = max(options.faults, options.stores)
    if options.faults < 1 or options.stores < 1:
        parser.error("it takes at least one fault and one store")
    if options.events < workload.FEWEST_EVENTS * options.waves:
        parser.error(f"each fault and each store needs {workload.FEWEST_EVENTS} events")
    if options.waves > workload.MOST_WAVES * options.stores:
        parser.error(f"a store has work for at most {workload.MOST_WAVES} faults")
    return options


def disturb(options, faults, sender, progress, landed):
    backlog, started = _WAVES_BEHIND * options.events // options.waves, time.monotonic()
    for number, name in enumerate(faults.plan(options.faults)):
        if number and number % 25 == 0:
            seconds = time.monotonic() - started
            print(
                f"After {number} faults and {seconds:.0f} s, {progress.ended()} jobs have ended", flush=True
            )
        # Were the waves to run ahead, evolve and dream would wait for them until the faults were over.
        progress.reaches(lambda: progress.backlog() <= backlog)
        landed[faults.inflict(name)] += 1
    while sender.waves:
        sender.finish_wave()
    faults.wait_until_over()
    progress.reaches(lambda: not progress.backlog())


def run(options, folder, stack):
    waves = workload.waves(options.seed, options.events, options.stores, options.waves)
    events = [event for wave in waves for event in wave]
    pool = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
    expected = pool.submit(outcome.undisturbed, folder / "undisturbed", events)
    model = stack.enter_context(ScriptedModel(workload.script))
    database = stack.enter_context(closing(ReplicatedDatabase()))
    (trap_folder := folder / "traps").mkdir()
    launch = [sys.executable, "-m", "tests.chaos.cluster.launch", str(trap_folder), *options.without, "--"]
    nodes, redis = stack.enter_context(
        cluster(folder, database.url, _NODES, model.environment() | SETTINGS, launch, options.log)
    )
    start(nodes)

    progress = stack.enter_context(closing(Progress(database.url, options.patience)))
    sender = Sender(options.seed, nodes, waves, options.patience)
    faults = Faults(options.seed, nodes, database, redis, Traps(trap_folder), progress, sender)
    landed, failures = Counter(), []
    with closing(faults):
        try:
            disturb(options, faults, sender, progress, landed)
        except Stuck as error:
            failures.append(f"the run stopped after {landed.total()} faults: {error}")

    print(f"{landed.total()} faults: {listed(landed)}")
    print(f"In them: {listed(faults.seen)}")
    print(f"Requests that were sent again: {listed(sender.failures) or 'none'}")
    jobs = progress.jobs()
    print("Jobs at the end:", ", ".join(f"{count} {stage} {state}" for stage, state, count, _ in jobs))
    print(f"The most attempts that a job used: {progress.most_attempts()}")
    for what in ("active memories", "skills"):
        print(f"Without faults: {sum(held[what].total() for held in expected.result().values())} {what}")

    failures += [
        f"{count} {stage} jobs are left {state}: {why}"
        for stage, state, count, why in jobs
        if state not in ("done", "skipped")
    ]
    if not faults.seen[OVERTAKEN]:
        failures.append("no node wrote while another's writer was frozen, so the head's check was not tested")
    for home in [node_home(folder / "empty-node", database.url), *(node.rig.home for node in nodes)]:
        with Client(home) as client:
            failures += [
                f"{home.name}: {found}" for found in outcome.departures(client, events, expected.result())
            ]
    return failures


def listed(counts):
    return ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))


def main():
    options = read_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for name in [name for name in os.environ if name.startswith(("AFTERTURN_", "OPENAI_", "ANTHROPIC_"))]:
        del os.environ[name]
    os.environ["AFTERTURN_AUTOSTART"] = "0"
    print(f"Seed {options.seed}: {options.events} events over {options.stores} stores and {_NODES} nodes")
    print("Not the defaults:", *(f"{name}={value}" for name, value in SETTINGS.items()), flush=True)
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="chaos-") as folder, ExitStack() as stack:
        failures = run(options, Path(folder), stack)
    for failure in failures:
        print("FAILED:", failure)
    print(f"{'Failed' if failures else 'Passed'} in {time.monotonic() - started:.0f} s")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
