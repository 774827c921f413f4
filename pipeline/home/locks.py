"""OS file locks. The kernel releases a lock when its holder dies, but not while the holder is paused.

Each acquisition opens the file again, so threads exclude each other too. A forked child inherits its parent's
locks: never fork while holding one that the child should not have.
"""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Self


class FileLock:
    """An acquired lock. Closing it releases it."""

    def __init__(self, path: Path, descriptor: int) -> None:
        self.path = path
        self.descriptor = descriptor
        self._holder_unrecorded = False

    def record_holder(self) -> None:
        """Write this process's pid (10 bytes) and pid namespace (20 bytes) into the lock file."""
        self._holder_unrecorded = True
        with suppress(OSError):  # On a full disk the lock holds all the same, and `beat` tries again.
            os.pwrite(self.descriptor, b"%-10d%-20d" % (os.getpid(), _pid_namespace()), 0)
            self._holder_unrecorded = False

    def beat(self) -> None:
        """Record a heartbeat, which other processes read as the file's modification time."""
        if self._holder_unrecorded:
            self.record_holder()
        os.utime(self.descriptor)

    def close(self) -> None:
        os.close(self.descriptor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def acquire(
    path: Path, timeout: float = 0, *, shared: bool = False, read_only: bool = False
) -> FileLock | None:
    """Acquire the lock, or return None after `timeout` seconds. It polls, because flock has no timeout.

    With `read_only` the file must exist, and may be on a read-only disk.
    """
    descriptor = os.open(path, os.O_RDONLY if read_only else os.O_RDWR | os.O_CREAT, 0o600)
    deadline = time.monotonic() + timeout
    pause = 0.0005
    while True:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                os.close(descriptor)
                return None
            time.sleep(pause)
            pause = min(pause * 1.5, 0.005)
        else:
            return FileLock(path, descriptor)


def holder(path: Path) -> int | None:
    """The pid recorded in an exclusively held lock, 0 if none is recorded yet, or None if it is not held."""
    try:
        file = path.open("rb")
    except FileNotFoundError:
        return None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(file.read(10).strip() or 0)
    return None


def holder_in_this_namespace(path: Path) -> bool:
    """Whether the recorded pid is valid here. A pid from another container names a different process."""
    try:
        return path.read_bytes()[10:].strip() == b"%d" % _pid_namespace()
    except FileNotFoundError:
        return False


def _pid_namespace() -> int:
    """An id for this process's pid namespace, or 0 on systems without /proc."""
    try:
        return os.stat("/proc/self/ns/pid").st_ino
    except OSError:
        return 0
