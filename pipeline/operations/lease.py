"""Keeping workers running for as long as a caller waits for them.

Each caller holds a shared lock, and starts a supervisor if a worker is missing. That one supervisor serves all
holders, and stops when the last lock is released, even by a crash. In a cluster none is started while other
nodes have workers.
"""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Self

from afterturn.contracts.errors import LockTimeout, Unavailable
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.disk import writing_to
from afterturn.pipeline.home.paths import make_folder
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.home.settings import Settings

_STOP_SECONDS = 45
"""How long to wait for a supervisor to stop its workers, which first finish their jobs."""
_LOG_BYTES = 16 << 20
"""The workers' log is rotated at the next start once it is larger than this."""
_MAX_FAILED_STARTS = 3
"""After this many, the cause is taken to be lasting, and the caller gets an error instead of waiting."""


class Lease:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._home = settings.home
        self._idle_seconds = settings.idle_seconds
        self._guard = threading.Lock()
        self._held: locks.FileLock | None = None
        self._started: subprocess.Popen[bytes] | None = None
        self._failures = 0
        self._is_migrated = False
        self._owner = os.getpid()

    def ensure(self) -> None:
        """Start workers if any are missing. Call it repeatedly while waiting: it also replaces workers that
        died.
        """
        if self._left_to_other_nodes():
            return
        with self._guard, writing_to(self._home):
            presence = ProcessRegistry(self._home)
            self._held = self._held or locks.acquire(presence.users, _STOP_SECONDS, shared=True)
            if self._held is None:
                raise LockTimeout(f"process {locks.holder(presence.on_demand)} is still stopping the workers")
            if self._started and self._started.poll() is None:
                return
            if self._started and self._started.returncode > 0:
                self._failures += 1
            self._started = None
            supervised = locks.holder(presence.up) is not None or locks.holder(presence.on_demand) is not None
            if not supervised and presence.missing():
                self._start()

    def close(self) -> None:
        """Release the lease. The last holder waits for the workers to stop, so that none outlives the command."""
        with self._guard:
            # A forked child must not release its parent's lease.
            if self._held is None or os.getpid() != self._owner:
                return
            self._held.close()
            self._held = None
            deadline = time.monotonic() + _STOP_SECONDS
            while self._stopping() and time.monotonic() < deadline:
                time.sleep(0.01)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _left_to_other_nodes(self) -> bool:
        """In a cluster, hand over the local outbox, and say whether the workers that run now will do."""
        if (database := database_of(self._settings)) is None:
            return False
        from afterturn.pipeline.home.nodes import has_all_workers
        from afterturn.pipeline.ledger.accepted import accepted_events
        from afterturn.pipeline.operations.unmigrated import require_migrated

        if not self._is_migrated:
            # Or other nodes would take this home's pending events, and start their stores anew.
            require_migrated(self._settings)
            self._is_migrated = True
        accepted_events(self._settings).hand_over()
        # Workers that were started on demand here run only for as long as somebody holds a lease.
        on_demand = locks.holder(ProcessRegistry(self._home).on_demand) is not None
        return not (self._held or on_demand) and has_all_workers(database)

    def _stopping(self) -> bool:
        """Whether on-demand workers still run although nobody needs them any more."""
        ours = self._started is not None and self._started.poll() is None
        if not self._home.is_dir():
            return ours
        presence = ProcessRegistry(self._home)
        if presence.wanted_by_hooks(self._idle_seconds) or not (
            ours or locks.holder(presence.on_demand) is not None
        ):
            return False
        if unused := locks.acquire(presence.users):
            unused.close()
            return True
        return locks.holder(presence.users) is not None

    def _start(self) -> None:
        log = Path(make_folder(self._home, "logs")) / "pipeline.log"
        if self._failures >= _MAX_FAILED_STARTS:
            self._failures = 0  # The cause may be fixed before the next wait.
            raise Unavailable(f"the workers cannot start; {log} says why")
        if log.exists() and log.stat().st_size > _LOG_BYTES:
            log.replace(log.with_suffix(".log.1"))
        with log.open("ab") as output:
            # -P: a folder named `afterturn` where the agent happens to work must not be imported.
            self._started = subprocess.Popen(
                [sys.executable, "-P", "-m", "afterturn.workers.supervision.on_demand"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env={**os.environ, "AFTERTURN_HOME": str(self._home)},
                start_new_session=True,
            )
