"""Events go through real processes under faults. Exits 1 if anything is lost, doubled, damaged or stuck.

    python -m tests.chaos --seed 1 --events 10000 --stores 20 --faults 200

The seed fixes the events and the order of the faults. Where each fault lands is up to the scheduler.
"""

import argparse
import io
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing, redirect_stdout, suppress
from multiprocessing import get_context
from pathlib import Path

from afterturn.contracts.errors import DiskUnavailable
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.client.envelope import seal
from afterturn.testing import ScriptedModel
from tests.chaos import disk, outcome, workload
from tests.chaos.faults import Faults, Missed, Moods
from tests.chaos.launch import SAFEGUARDS
from tests.chaos.pipeline import SETTINGS, Pipeline
from tests.rig import RedisServer, Rig


def read_options():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--events", type=int, default=10_000)
    parser.add_argument("--stores", type=int, default=20)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--without", choices=SAFEGUARDS, action="append", default=[], help="take this out")
    parser.add_argument("--patience", type=float, default=60, help="seconds in which some job must end")
    parser.add_argument("--log", type=Path, help="keep the pipeline's log in this file")
    return parser.parse_args()


class Sender:
    """A host that sends some events twice, and sends again what a full disk refused."""

    def __init__(self, seed, client, events):
        self.refusals = 0
        self._client = client
        self._events = events
        self._sent = 0
        self._chance = random.Random(seed)

    def send_up_to(self, share):
        try:
            while self._sent < share * len(self._events):
                for _ in range(1 + (self._chance.random() < 0.03)):
                    self._client.put([seal(self._events[self._sent], "")])
                self._sent += 1
        except DiskUnavailable:
            self.refusals += 1


def disturb(options, pipeline, faults, sender):
    """The faults that landed. Some events go just before each, so that it meets work, and some during it."""
    landed, chance = Counter(), random.Random(options.seed)
    for number, name in enumerate(faults.plan(options.faults)):
        if number and number % 25 == 0:
            print(f"After {number} faults, {pipeline.ended()} jobs have ended", flush=True)
        share, seconds = 0.0, chance.uniform(0.1, 0.6)
        while pipeline.moves(options.patience):
            share += (1 - share) / 3
            sender.send_up_to((number + share) / options.faults)
            with suppress(Missed), faults.kinds[name][1]():
                sender.send_up_to((number + 1) / options.faults)
                time.sleep(seconds)
                landed[name] += 1
                break
            # Work for the next try, once this fault's share of the events is used up.
            pipeline.rig.client.store("store-0").dream(wait=False)
        else:
            break
    return landed


def run(options, folder, can_mount, stack):
    events = workload.events(options.seed, options.events, options.stores)
    pool = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
    expected = pool.submit(outcome.undisturbed, folder / "undisturbed", events)
    (mount := folder / "disk").mkdir()
    if can_mount:
        stack.enter_context(disk.mounted(mount, 64 + options.events // 25))
    moods = Moods()
    model = stack.enter_context(ScriptedModel(moods))
    redis = stack.enter_context(closing(RedisServer()))
    rig = Rig(mount / "home", options.log or folder / "log")
    rig.environment |= model.environment() | {"AFTERTURN_REDIS_URL": redis.url}
    pipeline = Pipeline(rig, options.without)
    stack.callback(close_quietly, pipeline)
    pipeline.wait(lambda: rig.client.status().up, 60)

    sender = Sender(options.seed, rig.client, events)
    faults = Faults(options.seed, pipeline, redis, moods, mount if can_mount else None)
    landed = disturb(options, pipeline, faults, sender)
    print("Jobs at the last fault:", listed(pipeline.jobs()), flush=True)
    sender.send_up_to(1)
    while landed.total() == options.faults and not pipeline.idle() and pipeline.moves(options.patience):
        pass

    print(f"{landed.total()} faults:", ", ".join(f"{count} {name}" for name, count in sorted(landed.items())))
    print(f"`up` was started {pipeline.starts} times; the full disk refused events {sender.refusals} times")
    print(f"{moods.given} of {len(model.requests)} model requests got a bad reply")
    jobs = pipeline.jobs()
    print("Jobs at the end:", listed(jobs))
    print(f"The most attempts that a job used: {pipeline.most_attempts()}")
    print(f"Active memories without faults: {sum(active.total() for active in expected.result().values())}")
    ended = ("done", "skipped")
    return [
        *(
            f"{count} {stage} jobs are left {state}: {why}"
            for stage, state, count, why in jobs
            if state not in ended
        ),
        *(
            f"no {stage} job ran"
            for stage in Stage
            if stage not in {row[0] for row in jobs if row[1] in ended}
        ),
        *outcome.departures(rig.client, events, expected.result()),
    ]


def listed(jobs):
    return ", ".join(f"{count} {stage} {state}" for stage, state, count, _ in jobs)


def close_quietly(pipeline):
    with redirect_stdout(io.StringIO()):  # A rig prints the end of its log.
        pipeline.close()


def main():
    options = read_options()
    can_mount = disk.enter_namespace()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for name in [name for name in os.environ if name.startswith(("AFTERTURN_", "OPENAI_", "ANTHROPIC_"))]:
        del os.environ[name]
    os.environ["AFTERTURN_AUTOSTART"] = "0"
    print(f"Seed {options.seed}: {options.events} events over {options.stores} stores")
    print("Not the defaults:", *(f"{name}={value}" for name, value in SETTINGS.items()))
    print(
        "The home is on a tmpfs" if can_mount else "No tmpfs can be mounted here, so the disk is never full"
    )
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="chaos-") as folder, ExitStack() as stack:
        failures = run(options, Path(folder), can_mount, stack)
    for failure in failures:
        print("FAILED:", failure)
    print(f"{'Failed' if failures else 'Passed'} in {time.monotonic() - started:.0f} s")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
