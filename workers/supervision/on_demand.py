"""The supervisor that a command, a client or a hook starts when the home lacks processes.

It exits when nobody needs it any more, or when `afterturn up` takes over.
"""

import gc
import math
import os
import sys
import time

from afterturn.contracts.jobs import MEMORY_STAGES
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.home.settings import load_settings

_QUIET_SECONDS = 5  # After this long without a running batch, the work that hooks queued is considered done.


def main() -> None:
    settings = load_settings()
    presence = ProcessRegistry(settings.home)
    if (lock := locks.acquire(presence.on_demand, 0.05)) is None:
        return
    lock.record_holder()
    os.chdir(settings.home)

    gc.disable()  # Imports leave almost no garbage. `preload` turns it on again.
    # structlog would import rich, for tracebacks on a terminal. These logs go to a file.
    sys.modules["rich"] = None  # type: ignore[assignment]
    # Several may be started at once. Only the one that got the lock pays for these imports.
    from afterturn.pipeline.operations.unmigrated import require_migrated
    from afterturn.workers.broker.logs import configure_logs
    from afterturn.workers.broker.transport import choose_broker
    from afterturn.workers.supervision.roles import service_roles, stage_role
    from afterturn.workers.supervision.supervisor import Supervisor

    require_migrated(settings)
    for_hooks = "--for-hooks" in sys.argv
    last_busy = time.monotonic() if for_hooks else -math.inf

    def finished() -> bool:
        nonlocal last_busy
        if locks.holder(presence.up) is not None:
            return True
        if for_hooks and any(map(locks.holder, presence.claims.iterdir())):
            last_busy = time.monotonic()
        if presence.wanted_by_hooks(settings.idle_seconds) or time.monotonic() - last_busy < _QUIET_SECONDS:
            return False
        # The lock stays taken until this process ends, so a newcomer waits and then starts its own.
        return locks.acquire(presence.users) is not None

    configure_logs(settings)
    broker = choose_broker(settings)
    # The recaller serves only hooks, so the workers of a command do without it until one calls.
    roles = service_roles(
        settings, broker, lambda: for_hooks or presence.wanted_by_hooks(settings.idle_seconds)
    )
    roles += [stage_role(settings, broker, stage, only=True) for stage in MEMORY_STAGES]
    Supervisor(settings, broker, roles, [lock]).run(finished)


if __name__ == "__main__":
    main()
    os._exit(0)  # A command is waiting, and tearing the interpreter down takes a tenth of a second.
