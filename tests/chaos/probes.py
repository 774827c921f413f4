"""Probes in the pool children: a note of what each batch did, and a trap that stops a child in a write.

A write is a commit or, for extraction, the handover of its candidates. The probes' files lie outside the home,
so a full disk does not blind them.
"""

import os
import signal
from collections import defaultdict

from afterturn.contracts.errors import Conflict
from afterturn.contracts.jobs import MEMORY_STAGES
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.stages.runner import Runner
from afterturn.pipeline.store import commit, handovers, store

STEPS = ("begun", "decided", "written")
"""Of a commit: before the journal's line, after it, and with the files in place but the ledger not told."""

_LAST_FAULT = "- - last-fault"


class Probes:
    def __init__(self, folder):
        self.folder = folder
        self._notes = folder / "batches"
        self._notes.touch()
        self._batch = self._job = None
        self._committing = False

    def set_trap(self, stage, step):
        for sprung in self.folder.glob("caught *"):
            sprung.unlink()
        (self.folder / f"trap {stage} {step}").touch()

    def caught(self):
        """The pid and the store of the child that sprang the trap, if one has."""
        for sprung in self.folder.glob("caught *"):
            _, pid, name = sprung.name.split()
            return int(pid), name
        return None

    def note(self, stage, batch, what):
        self._append(f"{stage} {batch} {what}")

    def note_last_fault(self):
        self._append(_LAST_FAULT)

    def tally(self):
        """By stage, the batches that began before the last fault was over.

        One was interrupted if it was trapped, or else died or failed other than by losing a race to a commit.
        """
        notes = self._notes.read_text()
        early = set(notes.partition(_LAST_FAULT)[0].splitlines())
        batches = defaultdict(lambda: defaultdict(set))
        for stage, batch, what in map(str.split, notes.splitlines()):
            if f"{stage} {batch} ran" in early:
                batches[stage][what].add(batch)
        return {
            stage.value: {
                "ran": len((did := batches[stage.value])["ran"]),
                "wrote": len(did["wrote"]),
                "got interrupted": len(did["ran"] - did["ended"] | did["trapped"]),
            }
            for stage in MEMORY_STAGES
        }

    def install(self):
        """In the process from which the workers are forked. Each probe calls what it stands in for."""
        around(Runner, "_run", before=self._begin)
        around(Ledger, "finish", after=lambda: self._note("ended"))
        around(Ledger, "fail", before=self._fail)
        around(commit, "_append", after=lambda: self._reach("begun"))
        around(commit, "_finish", before=self._decide)
        around(store, "commit", before=self._enter_commit, after=lambda: self._reach("written"))
        around(handovers, "write_file", before=lambda *_: self._reach("begun"), after=self._handed_over)

    def _begin(self, runner, batch, jobs):
        self._batch, self._job, self._committing = batch, jobs[0], False
        self._note("ran")

    def _fail(self, ledger, batch, error, *_):
        if isinstance(error, Conflict):
            self._note("ended")

    def _enter_commit(self, *_):
        self._committing = True

    def _decide(self, *_):
        if self._batch and self._committing:  # Else it finishes the commit of a child that died.
            self._committing = False
            self._note("wrote")
            self._reach("decided")

    def _handed_over(self):
        self._note("wrote")
        self._reach("decided")
        self._reach("written")

    def _reach(self, step):
        if not self._batch:
            return
        try:
            trap = self.folder / f"trap {self._job.stage} {step}"
            trap.rename(self.folder / f"caught {os.getpid()} {self._job.store}")
        except FileNotFoundError:
            return
        self._note("trapped")
        signal.raise_signal(signal.SIGSTOP)

    def _note(self, what):
        if self._batch:
            self.note(self._job.stage, self._batch, what)

    def _append(self, line):
        with self._notes.open("a") as notes:
            notes.write(f"{line}\n")


def untested(tally):
    for stage, counts in tally.items():
        yield from (f"no {stage} batch {what} while faults went on" for what in counts if not counts[what])


def around(owner, name, before=lambda *_: None, after=lambda: None):
    function = getattr(owner, name)

    def probed(*arguments, **options):
        before(*arguments)
        result = function(*arguments, **options)
        after()
        return result

    setattr(owner, name, probed)
