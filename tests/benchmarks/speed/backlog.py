"""A backlog with the built-in reasoner: how fast it drains, and whether its length shows in memory."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import psutil

from afterturn.contracts.jobs import Stage
from tests.benchmarks.speed.bare_celery import bare_celery
from tests.benchmarks.speed.bench import against, events_of, medians, scratch_rig, work_off

ROUNDS = 3


def drain(options):
    """Both sides' times include publishing."""
    count = options.backlog
    backlogs = [events_of(options.events, count, f"round{number}-") for number in range(ROUNDS)]
    with scratch_rig() as rig, bare_celery() as run:
        rig.up()
        work_off(rig, events_of(options.events, 50, "warm"))
        ours, bare = medians(ROUNDS, lambda number: work_off(rig, backlogs[number]), lambda _: run(count))
    yield (
        f"{1000 * count / ours:.0f} events a second, Celery {1000 * count / bare:.0f} no-ops a second, "
        f"{bare / ours:.2f} times {against(0.5, bare / ours >= 0.5)}"
    )


def megabytes(processes):
    """Each one's proportional set size."""
    sizes = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            sizes.append(process.memory_full_info().pss / 1e6)
    return sizes


def peaks(events):
    """Of all a fresh pipeline's processes together, and of the largest that runs jobs."""
    with scratch_rig() as rig, ThreadPoolExecutor(1) as pool:
        up, total, largest = rig.up(), 0, 0
        workers = [worker for role, worker in rig.roles().items() if role in [*Stage]]
        draining = pool.submit(work_off, rig, events)
        while not (total and draining.done()):
            wait([draining], 0.5)
            total = max(total, sum(megabytes([up, *up.children(recursive=True)])))
            pooled = megabytes(child for worker in workers for child in worker.children())
            largest = max([largest, *pooled])
        draining.result()
    return total, largest


def memory(options):
    counts = options.backlog, 10 * options.backlog
    found = [peaks(events_of(options.events, count, "copy")) for count in counts]
    for title, short, long in zip(("all processes", "the largest pool child"), *found, strict=True):
        yield (
            f"{title}: {short:.0f} MB over {counts[0]:,} events, {long:.0f} MB over {counts[1]:,}, "
            f"{long / short:.2f} times {against(1.2, long <= 1.2 * short)}"
        )
