"""What `afterturn up` costs while nothing happens, with default settings and a model that must not be called."""

import time

import psutil

from afterturn.pipeline.operations.journal_health import check_all_journals
from afterturn.pipeline.store.sizes import StoreSizes
from afterturn.testing import ScriptedModel
from tests.benchmarks.speed.backlog import megabytes
from tests.benchmarks.speed.bench import against, scratch_rig
from tests.rig import until


def cpu_seconds(processes):
    return [sum(process.cpu_times()[:2]) for process in processes]


def wait_for_first_sweep(stores):
    """It opens every store twice, to look for hand edits and to count. Later sweeps only compare stamps."""
    names = stores.names()
    until(stores.open_as_is(names[-1]).layout.swept.exists, 300)
    with StoreSizes(stores) as sizes:
        until(lambda: sizes.names() == names and not sizes.uncounted(), 300)
    check_all_journals(stores)  # The sweep's last step, whose results the two processes share.


def idle(options):
    with ScriptedModel() as model, scratch_rig(AFTERTURN_REDIS_URL="", **model.environment()) as rig:
        for number in range(options.stores):
            rig.client.store(f"store{number}").remember(f"Our depot{number} service uses Redis.")
        up = rig.up()
        rig.url()
        wait_for_first_sweep(rig.client.stores)
        first_sweep = cpu_seconds([rig.roles()["sweeper"]])[0]
        processes = [up, *up.children(recursive=True)]
        before, started = cpu_seconds(processes), time.monotonic()
        time.sleep(options.seconds)
        spent = [now - then for now, then in zip(cpu_seconds(processes), before, strict=True)]
        seconds, size = time.monotonic() - started, sum(megabytes(processes))
        roles = {process.pid: role for role, process in rig.roles().items()} | {up.pid: "supervisor"}
        most, busiest = max(zip(spent, (process.pid for process in processes), strict=True))
        role = roles.get(busiest) or psutil.Process(busiest).name()
    share, calls = 100 * sum(spent) / seconds, len(model.requests)
    yield f"{options.stores:,} stores, {len(processes)} processes with the private Redis, {seconds:.0f} s"
    yield f"{share:.2f}% of a core {against('2%', share < 2)}; most by {role}, {100 * most / seconds:.2f}%"
    yield f"{size:.0f} MB {against(300, size <= 300)}; {calls} model calls {against(0, not calls)}"
    yield f"the first sweep of these new stores, not counted above: {first_sweep:.1f} s of CPU"
