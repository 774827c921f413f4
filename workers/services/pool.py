"""The processes in which a stage's worker runs its batches.

Celery's own pools do not fit: prefork keeps a process for every call that may be in flight, even when idle, and
threads cannot be stopped at a time limit. Here a process is forked when a batch needs one, runs several batches
on threads if they mostly wait for a model, and ends when it has been idle for a while.
"""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, Pipe
from typing import NoReturn

import structlog

from afterturn.pipeline.home import tracing
from afterturn.workers.services import children

IDLE_SECONDS = 60
"""A process that has had no batch for this long ends. Starting the next takes a few tenths of a second."""

log = structlog.get_logger()


@dataclass(frozen=True)
class Limits:
    batches: int  # At once, in the whole pool.
    batches_per_process: int
    batch_seconds: float
    paused_seconds: float  # How long a signal may keep a process stopped.
    idle_seconds: float = IDLE_SECONDS


@dataclass(eq=False)
class _Process:
    pid: int
    pipe: (
        Connection  # Batch ids go down it, and come back when they have ended. An empty id ends the process.
    )
    room: int = 0  # How many batches it may hold at once, for as long as it has any. 0 once it is ending.
    batches: dict[str, float] = field(default_factory=dict)  # When each was handed over.
    last_busy: float = field(default_factory=time.monotonic)


class Pool:
    def __init__(self, run_batch: Callable[[str], None], limits: Limits) -> None:
        """`run_batch` is called in the pool's processes, on any of their threads."""
        self._run_batch = run_batch
        self._limits = limits
        self._processes: list[_Process] = []
        # Also held while forking, so that no other thread of the pool is in the middle of something.
        self._changed = threading.Condition()
        self._paused: tuple[int | None, float] = (None, 0.0)

    def submit(self, batch: str, *, isolated: bool = False) -> None:
        """Start the batch, and return once there is room for another. Call it on the main thread.

        An `isolated` batch shares its process with no other, so it can neither end them nor be ended by them.
        """
        with self._changed:
            if any(batch in process.batches for process in self._processes):
                return  # The reconciler has published it again.
            process = self._with_room(isolated) or self._fork()
            if not process.batches:
                process.room = 1 if isolated else self._limits.batches_per_process
            process.batches[batch] = time.monotonic()
            with suppress(OSError):  # If it has just died, the reconciler publishes the batch again.
                process.pipe.send_bytes(batch.encode())
            self._changed.wait_for(lambda: self._running() < self._limits.batches)

    def enforce_limits(self) -> None:
        """Kill the processes that are overdue or paused, and end the idle ones. Call it regularly."""
        with self._changed:
            now = time.monotonic()
            if (pid := children.paused_child()) != self._paused[0]:
                self._paused = (pid, now)
            paused, paused_since = self._paused
            for process in self._processes:
                batch, started = next(iter(process.batches.items()), (None, now))
                if now - started >= self._limits.batch_seconds:
                    log.warning("a batch is past its time limit; its process is killed", batch=batch)
                    self._kill(process)
                elif process.pid == paused and now - paused_since >= self._limits.paused_seconds:
                    # It may hold no claim yet, so the supervisor would not notice.
                    self._kill(process)
                elif not batch and now - process.last_busy >= self._limits.idle_seconds:
                    self._end(process)

    def close(self) -> None:
        """Wait for the running batches, and then for the processes to end."""
        with self._changed:
            self._changed.wait_for(lambda: not self._running())
            for process in self._processes:
                self._end(process)
            self._changed.wait_for(lambda: not self._processes)

    def _running(self) -> int:
        return sum(len(process.batches) for process in self._processes)

    def _with_room(self, isolated: bool) -> _Process | None:
        """The oldest that fits, so that the others become idle once a backlog is over."""
        for process in self._processes:
            if len(process.batches) < process.room and not (isolated and process.batches):
                return process
        return None

    def _kill(self, process: _Process) -> None:
        process.room = 0
        os.kill(process.pid, signal.SIGKILL)

    def _end(self, process: _Process) -> None:
        if process.room:
            process.room = 0
            with suppress(OSError):
                process.pipe.send_bytes(b"")

    def _fork(self) -> _Process:
        ours, theirs = Pipe()
        if not (pid := os.fork()):
            for pipe in (ours, *(process.pipe for process in self._processes)):
                pipe.close()
            _serve(theirs, self._run_batch, self._limits.batches_per_process)
        theirs.close()
        self._processes.append(process := _Process(pid, ours))
        threading.Thread(target=self._follow, args=(process,), daemon=True).start()
        return process

    def _follow(self, process: _Process) -> None:
        """Note each batch that the process ends, and at last its own end."""
        with suppress(EOFError, OSError):
            while True:
                batch = process.pipe.recv_bytes().decode()
                with self._changed:
                    del process.batches[batch]
                    process.last_busy = time.monotonic()
                    self._changed.notify_all()
        with self._changed:
            # The reconciler fails the batches that it held, when it finds their claims released.
            self._processes.remove(process)
            process.pipe.close()
            self._changed.notify_all()
        os.waitpid(process.pid, 0)


def _serve(pipe: Connection, run_batch: Callable[[str], None], threads: int) -> NoReturn:
    """The life of a pool process."""
    sending = threading.Lock()

    def run(batch: bytes) -> None:
        try:
            run_batch(batch.decode())
        finally:
            with sending:
                pipe.send_bytes(batch)

    try:
        gc.freeze()  # Otherwise the garbage collector would copy the pages that are shared with the worker.
        children.bind_to_parent()
        executor = ThreadPoolExecutor(threads)
        while batch := pipe.recv_bytes():
            executor.submit(run, batch)
        tracing.flush()
    finally:
        os._exit(0)
