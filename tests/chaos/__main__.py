"""Events go through real processes under faults. Exits 1 if anything is lost, doubled, damaged or stuck.

It also does if a stage was not put to the test.

    python -m tests.chaos --seed 1 --events 10000 --stores 20 --faults 200

The seed fixes the events and the order of the faults. Where a fault that is not aimed lands is up to the scheduler.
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

from afterturn.contracts.errors import AfterturnError
from afterturn.testing import ScriptedModel
from tests.chaos import disk, outcome, workload
from tests.chaos.faults import Faults, Missed, Moods
from tests.chaos.launch import SAFEGUARDS
from tests.chaos.pipeline import SETTINGS, Pipeline, Stuck
from tests.chaos.probes import Probes, untested
from tests.chaos.sender import Sender
from tests.rig import RedisServer, Rig

_WAVES_BEHIND = 4
_FEWEST_FAULTS = 14


def read_options():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--events", type=int, default=10_000)
    parser.add_argument("--stores", type=int, default=20)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--without", choices=SAFEGUARDS, action="append", default=[], help="take this out")
    parser.add_argument("--patience", type=float, default=60, help="seconds in which some job must end")
    parser.add_argument("--log", type=Path, help="keep the pipeline's log in this file")
    options = parser.parse_args()
    options.waves = max(options.faults, options.stores)
    if options.faults < _FEWEST_FAULTS:
        parser.error(f"it takes {_FEWEST_FAULTS} faults to aim one at each stage")
    if options.events < workload.FEWEST_EVENTS * options.waves:
        parser.error(f"each fault and each store needs {workload.FEWEST_EVENTS} events")
    if options.waves > workload.MOST_WAVES * options.stores:
        parser.error(f"a store has work for at most {workload.MOST_WAVES} faults")
    return options


def disturb(options, pipeline, faults, sender, landed):
    """Each fault has a wave of its own, and every third is aimed at one stage's write."""
    chance, plan = random.Random(options.seed), iter(faults.plan(options.faults))
    backlog = _WAVES_BEHIND * options.events // len(sender.waves)
    for number in range(options.faults):
        if number and number % 25 == 0:
            print(f"After {number} faults, {pipeline.ended()} jobs have ended", flush=True)
        # Were the waves to run ahead, evolve and dream would wait for them until the faults were over.
        pipeline.reaches(lambda: pipeline.backlog() <= backlog)
        seconds = chance.uniform(0.1, 0.6)
        if number % 3 == 1:
            landed[faults.aimed(sender.finish_wave, seconds)] += 1
            continue
        name, share = next(plan), 0.0
        while True:
            pipeline.moves()
            # Some events go just before the fault, so that it meets work, and some during it.
            share += (1 - share) / 3
            sender.send_up_to(share)
            with suppress(Missed), faults.kinds[name][1]():
                sender.send_up_to(1)
                time.sleep(seconds)
                break
            # Work for the next try, once the wave is used up.
            pipeline.rig.client.store("store-0").dream(wait=False)
        landed[name] += 1
        sender.finish_wave()


def run(options, folder, can_mount, stack):
    waves = workload.waves(options.seed, options.events, options.stores, options.waves)
    events = [event for wave in waves for event in wave]
    pool = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
    expected = pool.submit(outcome.undisturbed, folder / "undisturbed", events)
    (mount := folder / "disk").mkdir()
    if can_mount:
        stack.enter_context(disk.mounted(mount, 64 + options.events // 20))
    moods = Moods()
    model = stack.enter_context(ScriptedModel(moods))
    redis = stack.enter_context(closing(RedisServer()))
    rig = Rig(mount / "home", options.log or folder / "log")
    rig.environment |= model.environment() | {"AFTERTURN_REDIS_URL": redis.url}
    probes = Probes(folder)
    pipeline = Pipeline(rig, probes, options.without, options.patience)
    stack.callback(close_quietly, pipeline)
    pipeline.wait(lambda: rig.client.status().up, 60)

    sender = Sender(options.seed, rig.client, waves)
    faults = Faults(options.seed, pipeline, redis, moods, mount if can_mount else None)
    landed, failures = Counter(), []
    try:
        disturb(options, pipeline, faults, sender, landed)
        probes.note_last_fault()
        print("Jobs at the last fault:", listed(pipeline.jobs()), flush=True)
        while sender.waves:
            sender.finish_wave()
        pipeline.reaches(pipeline.idle)
    except (Stuck, AfterturnError) as error:
        failures.append(f"the run stopped after {landed.total()} faults: {error}")

    print(f"{landed.total()} faults:", ", ".join(f"{count} {name}" for name, count in sorted(landed.items())))
    print(f"`up` was started {pipeline.starts} times; the full disk refused events {sender.refusals} times")
    print(f"{moods.given} of {len(model.requests)} model requests got a bad reply")
    tally = probes.tally()
    print("Batches up to the last fault:")
    for stage, counts in tally.items():
        print(f"  {stage:9}" + ", ".join(f"{count} {what}" for what, count in counts.items()))
    jobs = pipeline.jobs()
    print("Jobs at the end:", listed(jobs))
    print(f"The most attempts that a job used: {pipeline.most_attempts()}")
    for what in ("active memories", "skills"):
        print(f"Without faults: {sum(held[what].total() for held in expected.result().values())} {what}")
    return [
        *failures,
        *(
            f"{count} {stage} jobs are left {state}: {why}"
            for stage, state, count, why in jobs
            if state not in ("done", "skipped")
        ),
        *untested(tally),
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
    for name in options.without:
        SAFEGUARDS[name]()  # This process reads the stores too.
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="chaos-") as folder, ExitStack() as stack:
        failures = run(options, Path(folder), can_mount, stack)
    for failure in failures:
        print("FAILED:", failure)
    print(f"{'Failed' if failures else 'Passed'} in {time.monotonic() - started:.0f} s")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
