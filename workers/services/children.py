"""The supervisor's child processes. Each leads its own process group, and cannot outlive its parent.

They are forked, so the libraries are imported once and their memory is shared.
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

Heartbeat = Callable[[], None]  # A child calls this regularly to show the supervisor that it has not stalled.

LONGEST_START_SECONDS = 120  # Enough to import everything on a slow, busy machine.

_HEARTBEAT_SECONDS = 0.25  # Well below the smallest `stall_seconds`, which is 1.
_PR_SET_PDEATHSIG = 1  # This and the next are from <linux/prctl.h>.
_PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Child:
    pid: int
    slot: Path
    started: float = field(default_factory=time.monotonic)

    def kill(self) -> None:
        """Kill the child and its descendants, even if they are stopped."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)

    def leads(self, pid: int) -> bool:
        """Whether a process is in this child's process group."""
        try:
            return pid > 0 and os.getpgid(pid) == self.pid
        except ProcessLookupError:
            return False


def adopt_orphans() -> None:
    """Become the parent of a killed worker's children, since a container's first process may not reap them."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def bind_to_parent() -> None:
    """In a process that was just forked: die with the parent, and drop the parent's handlers of signals."""
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def fork(body: Callable[[Heartbeat], None], slot: FileLock, not_inherited: Iterable[FileLock]) -> Child:
    """Run `body` in a child process, which takes over the `slot` lock.

    `body` is given a heartbeat function. Until its first call, a thread sends the heartbeats, so that a slow
    start is not taken for a stall.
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

    def touch_slot() -> None:
        if os.getppid() != parent:  # Where there is no prctl, this is what ends an orphan.
            os.killpg(0, signal.SIGKILL)
        slot.beat()

    def beat() -> None:
        started.set()
        touch_slot()

    def beat_while_starting() -> None:
        deadline = time.monotonic() + LONGEST_START_SECONDS
        while not started.wait(_HEARTBEAT_SECONDS) and time.monotonic() < deadline:
            touch_slot()

    status = 1
    try:
        os.setpgid(0, 0)
        bind_to_parent()
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        for lock in not_inherited:
            lock.close()
        os.set_inheritable(slot.descriptor, True)
        slot.record_holder()
        touch_slot()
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
