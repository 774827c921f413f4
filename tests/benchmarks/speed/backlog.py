"""A backlog with the built-in reasoner: how fast it drains, and whether its length shows in memory."""

import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import psutil

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.privacy import redaction
from tests.benchmarks.speed.bare_celery import bare_celery
from tests.benchmarks.speed.bench import against, events_of, medians, scratch_rig, work_off

ROUNDS = 3
TARGET = 0.8


def drain(options):
    """Both sides' times include publishing."""
    count = options.backlog
    backlogs = [events_of(options.events, count, f"round{number}-") for number in range(ROUNDS)]
    spent = Counter()
    with scratch_rig() as rig, bare_celery() as run:

        def work_off_and_count(number):
            redaction._clean_hashes.clear()  # Every round has the same texts, which a real backlog has not.
            before = cpu_seconds(rig)
            work_off(rig, backlogs[number])
            spent.update(cpu_seconds(rig) - before)

        rig.up()
        work_off(rig, events_of(options.events, 50, "warm"))
        ours, bare = medians(ROUNDS, work_off_and_count, lambda _: run(count))
    yield (
        f"{1000 * count / ours:.0f} events a second, Celery {1000 * count / bare:.0f} no-ops a second, "
        f"{bare / ours:.2f} times {against(TARGET, bare / ours >= TARGET)}"
    )
    each = {role: 1000 * seconds / ROUNDS / count for role, seconds in spent.most_common()}
    parts = ", ".join(f"{role} {ms:.2f}" for role, ms in each.items() if ms >= 0.02)
    allowed = os.cpu_count() * bare / count / TARGET
    yield f"CPU for an event: {sum(each.values()):.2f} ms ({parts}); the target leaves {allowed:.2f} ms"


def cpu_seconds(rig):
    """Used so far by this process, which publishes, and by each role with its pool."""
    used = Counter(publishing=time.process_time())
    for role, process in rig.roles().items():
        used[role] = sum(sum(one.cpu_times()[:4]) for one in [process, *process.children()])
    return used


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
