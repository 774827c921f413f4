"""With a scripted model, which proposes each message as a memory: how busy it is kept."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from afterturn.pipeline.home import locks, metrics
from afterturn.pipeline.store.layout import Layout
from afterturn.testing import ScriptedModel, default_script
from tests.benchmarks.speed.bench import against, events_of, scratch_rig, timed, work_off
from tests.rig import turn

CALL_SECONDS = 0.5
IN_FLIGHT = 16
LOOK_SECONDS = 0.01


class Provider:
    """A script that serves only so many calls at once. The others wait."""

    def __init__(self):
        self._places = threading.Semaphore(IN_FLIGHT)

    def __call__(self, request):
        with self._places:
            time.sleep(CALL_SECONDS)
        return default_script(request)


def batch_seconds(rig):
    found = metrics.totals(rig.client.settings)
    return sum(metrics.histogram(found, "stage", stage)[1] for stage in ("extract", "validate"))


def locked_shares(rig, stores, work):
    """For each process, the share of looks at which it held a store's lock, until the work is done."""
    paths = [Layout(rig.client.stores.folder / store).lock for store in stores]
    held, looks = Counter(), 0
    while not work.done():
        held.update(pid for pid in map(locks.holder, paths) if pid is not None)
        looks += 1
        time.sleep(LOOK_SECONDS)
    return {pid: count / looks for pid, count in held.items()}


def drain(options):
    events = events_of(options.events, options.backlog, "copy")
    concurrency = {"AFTERTURN_MODEL_CONCURRENCY": str(options.concurrency)}
    with (
        ScriptedModel(Provider()) as model,
        scratch_rig(**model.environment(), **concurrency) as rig,
        ThreadPoolExecutor(1) as pool,
    ):
        rig.up()
        # A child loads the model's client at its first job.
        work_off(rig, [turn(f"Our depot{n} uses Redis.", f"s{n}") for n in range(2 * options.concurrency)])
        model.requests.clear()
        before, work = batch_seconds(rig), pool.submit(timed, work_off, rig, events)
        shares = locked_shares(rig, {event["store"] for event in events}, work)
        seconds, busy = work.result(), batch_seconds(rig) - before
        intake = {child.pid for child in rig.roles()["intake"].children()}
    ideal = len(model.requests) * CALL_SECONDS / IN_FLIGHT
    locked = seconds * sum(share for pid, share in shares.items() if pid not in intake)
    yield (
        f"{len(events):,} events, {len(model.requests)} calls in {seconds:.1f} s, ideally {ideal:.1f} s, "
        f"{ideal / seconds:.2f} of the ideal rate {against(0.9, ideal / seconds >= 0.9)}"
    )
    yield (
        f"{locked:.1f} s of the batches' {busy:.0f} s under a lock, {100 * locked / busy:.1f}% "
        + against("2%", locked / busy < 0.02)
    )
