"""The supervisor's child processes. Each leads its own process group, and cannot outlive its parent.

They are forked, not started anew, so they share one import of the libraries: in time and in memory.
"""

import ctypes
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from afterturn.pipeline.home.locks import FileLock

Beat = Callable[[], None]

LONGEST_START_SECONDS = 120

_BEAT_SECONDS = 0.25
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Child:
    pid: int
    slot: Path
    started: float = field(default_factory=time.monotonic)

    def kill(self) -> None:
        """It and its own children, paused or not."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)

    def leads(self, pid: int) -> bool:
        try:
            return pid > 0 and os.getpgid(pid) == self.pid
        except ProcessLookupError:
            return False


def adopt_orphans() -> None:
    """A killed worker's children then come to this process to be reaped, not to a container's first."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def fork(body: Callable[[Beat], None], slot: FileLock, not_inherited: Iterable[FileLock]) -> Child:
    """The child takes the slot over. `body` is given a function to call as its sign of life.

    Until its first call it is starting, and a thread gives the sign for it.
    """
    parent = os.getpid()
    sys.stdout.flush()
    sys.stderr.flush()
    if pid := os.fork():
        with suppress(PermissionError, ProcessLookupError):
            os.setpgid(pid, pid)
        slot.close()
        return Child(pid, slot.path)

    started = threading.Event()

    def show_life() -> None:
        if os.getppid() != parent:  # Where there is no prctl, this is what ends an orphan.
            os.killpg(0, signal.SIGKILL)
        slot.beat()

    def beat() -> None:
        started.set()
        show_life()

    def beat_while_starting() -> None:
        deadline = time.monotonic() + LONGEST_START_SECONDS
        while not started.wait(_BEAT_SECONDS) and time.monotonic() < deadline:
            show_life()

    status = 1
    try:
        os.setpgid(0, 0)
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        for lock in not_inherited:
            lock.close()
        os.set_inheritable(slot.descriptor, True)
        slot.record_holder()
        show_life()
        threading.Thread(target=beat_while_starting, daemon=True).start()
        body(beat)
        status = 0
    except Exception:  # noqa: BLE001 (the process's boundary)
        traceback.print_exc()
    finally:
        os._exit(status)


def reap() -> set[int]:
    """The processes that have ended since the last call."""
    ended = set()
    with suppress(ChildProcessError):
        while pid := os.waitpid(-1, os.WNOHANG)[0]:
            ended.add(pid)
    return ended


def reap_group(child: Child) -> None:
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-child.pid, 0)


def paused_child() -> int | None:
    """A child of this process that a signal has stopped, where the system can tell."""
    if sys.platform == "linux":
        with suppress(ChildProcessError):
            if found := os.waitid(os.P_ALL, 0, os.WSTOPPED | os.WNOHANG | os.WNOWAIT):
                return found.si_pid
    return None


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, int(value), 0, 0, 0)
