"""Three nodes against one, with a scripted model that takes a fixed time over each call.

The nodes share this machine's cores. Each is therefore allowed so few calls at once that the model bounds it, and
the CPU does not. That shows whether nodes get in each other's way, and not how much one of them can do.
"""

import os
import time

from afterturn.testing import ScriptedModel, default_script
from tests.benchmarks.cluster.bench import cpu_seconds, scratch_cluster
from tests.benchmarks.speed.bench import against, timed, work_off
from tests.cluster_rig import start
from tests.rig import turn

TARGET = 2.7
_STORES = 6


def scaling(options):
    def slow(request):
        time.sleep(options.call_ms / 1000)
        return default_script(request)

    # At their usual low priority, the workers would wait for this process and the database on the same cores.
    settings = {"AFTERTURN_MODEL_CONCURRENCY": str(options.concurrency), "AFTERTURN_WORKER_NICE": "0"}
    seconds = {}
    with (
        ScriptedModel(slow) as model,
        scratch_cluster(3, model.environment() | settings) as (nodes, server),
    ):
        for size, joining in ((1, nodes[:1]), (3, nodes[1:])):
            start(joining)
            # A pool's process loads the model's client at its first job.
            work_off(nodes[0].rig, _events(f"warm{size}", 6 * size * options.concurrency))
            model.requests.clear()
            pids = [server.process.pid, *(node.up.pid for node in nodes[:size])]
            cpu_before = sum(map(cpu_seconds, pids))
            seconds[size] = timed(work_off, nodes[0].rig, _events(f"of{size}", options.sessions))
            busy = (sum(map(cpu_seconds, pids)) - cpu_before) / seconds[size] / os.cpu_count()
            yield (
                f"{size} of 3 nodes, each with {options.concurrency} calls at once: {options.sessions} events and "
                f"{len(model.requests)} calls in {seconds[size]:.1f} s, with the cores {busy:.0%} busy"
            )
    ratio = seconds[1] / seconds[3]
    yield f"three nodes are {ratio:.2f} times as fast as one {against(TARGET, ratio >= TARGET)}"


def _events(prefix, count):
    """Each needs a call of its own, and gives a memory."""
    return [turn(f"Our depot{n} uses Redis.", f"s{n}", store=f"{prefix}-{n % _STORES}") for n in range(count)]
