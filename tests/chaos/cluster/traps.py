"""A trap that stops a worker, on whichever node, in the middle of a commit. It is a file outside the homes."""

import os
import signal
import threading
from contextlib import suppress

from afterturn.pipeline.stages.runner import Runner
from afterturn.pipeline.store.cluster.cache import Cache
from afterturn.pipeline.store.cluster.rows import StoreRows
from tests.chaos.probes import around

PLANNED = "planned"
STEPS = (PLANNED, "inserted", "committed")
"""Under the store's lock: before the transaction, inside it, and after it with the ledger not yet told."""
ANY_STAGE = "any"


class _Running(threading.local):
    job = None


class Traps:
    def __init__(self, folder):
        self._folder = folder
        self._running = _Running()

    def set(self, stage, step):
        for earlier in self._folder.iterdir():
            earlier.unlink()
        self._trap(stage, step).touch()

    def widen(self, stage, step):
        """Let the trap take a commit of any stage, unless it has been sprung."""
        with suppress(FileNotFoundError):
            self._trap(stage, step).rename(self._trap(ANY_STAGE, step))

    def caught(self):
        """The pid, stage and store of the writer that sprang the trap, if one has."""
        for sprung in self._folder.glob("caught *"):
            _, pid, stage, store = sprung.name.split()
            return int(pid), stage, store
        return None

    def install(self):
        """In the process from which a node's workers are forked."""
        planned, inserted, committed = STEPS
        around(Runner, "_run", before=self._begin)
        around(Cache, "append", before=lambda *_: self._reach(planned), after=lambda: self._reach(committed))
        around(StoreRows, "add_commit", after=lambda: self._reach(inserted))

    def _begin(self, runner, batch, jobs):
        self._running.job = jobs[0]

    def _reach(self, step):
        if not (job := self._running.job):
            return
        for stage in (job.stage, ANY_STAGE):
            with suppress(FileNotFoundError):
                self._trap(stage, step).rename(self._folder / f"caught {os.getpid()} {job.stage} {job.store}")
                signal.raise_signal(signal.SIGSTOP)
                return

    def _trap(self, stage, step):
        return self._folder / f"trap {stage} {step}"
