"""The memory of `afterturn up` while few, and while many, model calls are in flight."""

import threading

from afterturn.testing import ScriptedModel, default_script
from tests.benchmarks.speed.backlog import megabytes
from tests.benchmarks.speed.bench import PATIENCE_SECONDS, against, scratch_rig
from tests.rig import turn, until

FEW, MANY = 8, 64


def held_at(calls):
    """Megabytes and processes while the model holds that many calls, each for a store of its own.

    A first round has run to its end, so that every stage has its processes.
    """
    answer = threading.Event()
    with (
        ScriptedModel(lambda request: answer.wait(PATIENCE_SECONDS) and default_script(request)) as model,
        scratch_rig(**model.environment(), AFTERTURN_MODEL_CONCURRENCY=str(calls)) as rig,
    ):
        up = rig.up()
        for session in ("first", "second"):
            answer.clear()
            model.requests.clear()
            rig.hook(
                *(turn(f"Our {session} depot uses Redis.", session, store=f"s{n}") for n in range(calls))
            )
            until(lambda: len(model.requests) == calls, PATIENCE_SECONDS)
            sizes = megabytes([up, *up.children(recursive=True)])
            answer.set()
            rig.client.wait(PATIENCE_SECONDS)
    return sum(sizes), len(sizes)


def in_flight(options):
    (few, few_processes), (many, many_processes) = held_at(FEW), held_at(MANY)
    yield (
        f"{few:.0f} MB in {few_processes} processes with {FEW} calls, {many:.0f} MB in {many_processes} "
        f"with {MANY}, {many / few:.2f} times {against(1.5, many < 1.5 * few)}"
    )
