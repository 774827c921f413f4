"""Which of a home's processes are alive. Each holds an OS lock for as long as it lives, so none can lie."""

import itertools
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.disk import read_file, writing_to
from afterturn.pipeline.home.locks import FileLock
from afterturn.pipeline.home.paths import HOOK_ACTIVITY_FILE, make_folder

BROKER = "broker"
RECONCILER = "reconciler"
SWEEPER = "sweeper"
REQUIRED_ROLES = (RECONCILER, SWEEPER, *(stage.value for stage in Stage))
"""The roles without which some work cannot go on."""

_BEAT_SECONDS = 0.5


@dataclass(frozen=True)
class Process:
    role: str
    pid: int
    capacity: int
    """The batches that it runs at once."""


class ProcessRegistry:
    def __init__(self, home: Path) -> None:
        with writing_to(home):
            self.run = Path(make_folder(home, "run"))
            self.claims = Path(make_folder(self.run, "claims"))
            self._slots = Path(make_folder(self.run, "slots"))
        self.up = self.run / "up.lock"
        """Held by `afterturn up`."""
        self.on_demand = self.run / "on-demand.lock"
        """Held by the supervisor that commands start for themselves."""
        self.users = self.run / "users.lock"
        """Shared by all who need that supervisor."""
        self.broker_fault = self.run / "broker-fault"
        self.sweeper_report = self.run / "sweeper.json"

    def wanted_by_hooks(self, seconds: float) -> bool:
        """Whether a hook that may start a pipeline has run within that time."""
        try:
            return time.time() - (self.run / HOOK_ACTIVITY_FILE).stat().st_mtime < seconds
        except FileNotFoundError:
            return False

    def claim(self, batch: str) -> Path:
        return self.claims / batch

    def stall_mark(self, stage: str) -> Path:
        """Touched while a stage's workers leave queued work lying."""
        return self.run / f"stalled-{stage}"

    def take_slot(self, role: str, capacity: int = 1, *, only: bool) -> FileLock | None:
        """A place for a new process of a role; with `only`, None if the role has one already."""
        if only and any(process.role == role for process in self.processes()):
            return None
        for number in [0] if only else itertools.count():
            # Someone who is only looking holds the lock for an instant.
            if slot := locks.acquire(self._slots / f"{role}.{number}.{capacity}", 0.02):
                with suppress(OSError):
                    os.pwrite(slot.descriptor, b"%-10d" % 0, 0)
                return slot
        return None

    def processes(self) -> list[Process]:
        found = []
        for name in sorted(os.listdir(self._slots)):
            if name.count(".") == 2 and (pid := locks.holder(self._slots / name)) is not None:
                role, _, capacity = name.split(".")
                found.append(Process(role, pid, int(capacity)))
        return found

    def missing(self) -> list[str]:
        alive = {process.role for process in self.processes() if process.pid}
        return [role for role in REQUIRED_ROLES if role not in alive]

    def broker_problem(self) -> str | None:
        return (read_file(self.broker_fault) or b"").decode() or None


class Heartbeat:
    """Shows that this process still runs while it is busy with a batch."""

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
            time.sleep(_BEAT_SECONDS)
            if lock := self._lock:
                with suppress(OSError):
                    os.utime(lock.path)
