"""Tracks a home's running processes. Each holds an OS lock while it lives, so the list is never stale."""

import itertools
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from afterturn.contracts.jobs import MEMORY_STAGES, Stage
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.disk import modified_at, read_file, writing_to
from afterturn.pipeline.home.locks import FileLock
from afterturn.pipeline.home.paths import HOOK_ACTIVITY_FILE, make_folder

BROKER = "broker"
RECONCILER = "reconciler"
SWEEPER = "sweeper"
REQUIRED_ROLES = (RECONCILER, SWEEPER, *(stage.value for stage in MEMORY_STAGES))
"""The roles that must all be running for every kind of memory work to make progress."""

SILENT_SECONDS = 4
"""A process that has missed its heartbeats for this long is reported as frozen. Most beat every second."""

_HEARTBEAT_SECONDS = 0.5
"""The heartbeat interval: half the smallest `stall_seconds` that the settings allow."""


@dataclass(frozen=True)
class Process:
    role: str
    pid: int
    capacity: int
    """How many batches it runs at once."""
    silent_seconds: float
    """The time since its last heartbeat."""
    node: str | None = None
    """Its node's name, in a list of a whole cluster's processes."""

    @property
    def is_frozen(self) -> bool:
        """Only the processes that move jobs are judged: the broker, for one, sends no heartbeats."""
        return self.role in (*REQUIRED_ROLES, Stage.DELIVER) and self.silent_seconds > SILENT_SECONDS

    def frozen_notice(self) -> str:
        where = f" on node {self.node}" if self.node else ""
        return f"the {self.role} process {self.pid} is frozen{where}: it has stopped sending heartbeats"


class ProcessRegistry:
    """The lock and status files in the home's `run/` folder."""

    def __init__(self, home: Path) -> None:
        with writing_to(home):
            self.run = Path(make_folder(home, "run"))
            self.claims = Path(make_folder(self.run, "claims"))
            self._slots = Path(make_folder(self.run, "slots"))
        self.up = self.run / "up.lock"
        """Held by `afterturn up`."""
        self.on_demand = self.run / "on-demand.lock"
        """Held by the supervisor that is started automatically when no pipeline is running."""
        self.users = self.run / "users.lock"
        """Held in shared mode by every process that needs that supervisor."""
        self.broker_fault = self.run / "broker-fault"
        self.sweeper_report = self.run / "sweeper.json"

    def wanted_by_hooks(self, seconds: float) -> bool:
        """Whether a hook that may start a pipeline has run within that time."""
        try:
            return time.time() - (self.run / HOOK_ACTIVITY_FILE).stat().st_mtime < seconds
        except FileNotFoundError:
            return False

    def claim(self, batch: str) -> Path:
        """The lock file that a worker holds while it runs a batch."""
        return self.claims / batch

    def stall_mark(self, stage: str) -> Path:
        """A file that is touched while a stage's workers are not taking queued work."""
        return self.run / f"stalled-{stage}"

    def take_slot(self, role: str, capacity: int = 1, *, only: bool) -> FileLock | None:
        """Lock a slot file for a new process. With `only`, return None if the role already has a process."""
        if only and any(process.role == role for process in self.processes()):
            return None
        for number in [0] if only else itertools.count():
            # Wait briefly, because `processes` holds each lock for an instant to test it.
            if slot := locks.acquire(self._slots / f"{role}.{number}.{capacity}", 0.02):
                with suppress(OSError):  # Clear the pid of the slot's previous holder.
                    os.pwrite(slot.descriptor, b"%-10d" % 0, 0)
                return slot
        return None

    def processes(self) -> list[Process]:
        found = []
        for name in sorted(os.listdir(self._slots)):
            if name.count(".") == 2 and (pid := locks.holder(self._slots / name)) is not None:
                role, _, capacity = name.split(".")
                found.append(Process(role, pid, int(capacity), time.time() - modified_at(self._slots / name)))
        return found

    def missing(self) -> list[str]:
        alive = {process.role for process in self.processes() if process.pid}
        return [role for role in REQUIRED_ROLES if role not in alive]

    def frozen(self) -> list[Process]:
        return [process for process in self.processes() if process.pid and process.is_frozen]

    def frozen_batches(self) -> list[str]:
        """The batches whose workers have stopped sending heartbeats."""
        beats = {batch: modified_at(self.claim(batch)) for batch in os.listdir(self.claims)}
        return [batch for batch, beat in beats.items() if beat and time.time() - beat > SILENT_SECONDS]

    def broker_problem(self) -> str | None:
        return (read_file(self.broker_fault) or b"").decode() or None


class Heartbeat:
    """A background thread that touches a lock file while this process is busy with a batch."""

    def __init__(self) -> None:
        self._lock: FileLock | None = None
        self._busy = threading.Event()
        threading.Thread(target=self._beat, daemon=True).start()

    @contextmanager
    def beating(self, lock: FileLock) -> Iterator[None]:
        self._lock = lock
        self._busy.set()
        try:
            yield
        finally:
            self._busy.clear()
            self._lock = None

    def _beat(self) -> None:
        while self._busy.wait():
            time.sleep(_HEARTBEAT_SECONDS)
            if lock := self._lock:
                with suppress(OSError):
                    os.utime(lock.path)
