"""With a scripted model, which proposes each message as a memory: how busy it is kept."""

import os
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from afterturn.pipeline.home import locks, metrics
from afterturn.pipeline.store.layout import Layout
from afterturn.testing import ScriptedModel, default_script
from tests.benchmarks.speed.bench import against, events_of, scratch_rig, timed, work_off
from tests.rig import turn

IN_FLIGHT = 16
LOOK_SECONDS = 0.01


class Provider:
    """A script that serves only so many calls at once. The others wait."""

    def __init__(self, seconds):
        self._seconds = seconds
        self._places = threading.Semaphore(IN_FLIGHT)

    def __call__(self, request):
        with self._places:
            time.sleep(self._seconds)
        return default_script(request)


def batch_seconds(rig):
    found = metrics.totals(rig.client.settings)
    return sum(metrics.histogram(found, "stage", stage)[1] for stage in ("extract", "validate"))


def cpu_seconds(up):
    """Of all the pipeline's processes, with those that have ended."""
    return sum(sum(process.cpu_times()[:4]) for process in [up, *up.children(recursive=True)])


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
    if options.apart:
        events = [event | {"session": f"s{number}"} for number, event in enumerate(events)]
    call_seconds = options.call_ms / 1000
    concurrency = {"AFTERTURN_MODEL_CONCURRENCY": str(options.concurrency)}
    with (
        ScriptedModel(Provider(call_seconds)) as model,
        scratch_rig(**model.environment(), **concurrency) as rig,
        ThreadPoolExecutor(1) as pool,
    ):
        up = rig.up()
        # A child loads the model's client at its first job.
        work_off(rig, [turn(f"Our depot{n} uses Redis.", f"s{n}") for n in range(2 * options.concurrency)])
        model.requests.clear()
        intake = {child.pid for child in rig.roles()["intake"].children()}
        cpu_before = cpu_seconds(up)
        before, work = batch_seconds(rig), pool.submit(timed, work_off, rig, events)
        shares = locked_shares(rig, {event["store"] for event in events}, work)
        seconds, busy = work.result(), batch_seconds(rig) - before
        cpu = cpu_seconds(up) - cpu_before
        intake |= {child.pid for child in rig.roles()["intake"].children()}
    ideal = len(model.requests) * call_seconds / min(IN_FLIGHT, options.concurrency)
    locked = seconds * sum(share for pid, share in shares.items() if pid not in intake)
    yield (
        f"{len(events):,} events, {len(model.requests)} calls in {seconds:.1f} s, ideally {ideal:.1f} s, "
        f"{ideal / seconds:.2f} of the ideal rate {against(0.93, ideal / seconds >= 0.93)}"
    )
    yield (
        f"{cpu:.1f} s of CPU, {1000 * cpu / len(events):.0f} ms an event, "
        f"which alone takes {cpu / os.cpu_count():.1f} s on these cores"
    )
    yield (
        f"{locked:.1f} s of the batches' {busy:.0f} s under a lock, {100 * locked / busy:.1f}% "
        + against("2%", locked / busy < 0.02)
    )
