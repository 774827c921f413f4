"""`afterturn up` as an init system keeps it: started again whenever it has ended."""

import subprocess
import sys
import time
from pathlib import Path

import psutil

from afterturn.pipeline.ledger.ledger import Ledger

SETTINGS = {
    "AFTERTURN_MAX_ATTEMPTS": "50",
    "AFTERTURN_RETRY_SECONDS": "0.02",
    "AFTERTURN_STALL_SECONDS": "5",
    "AFTERTURN_MODEL_TIMEOUT": "1.5",
    "AFTERTURN_MODEL_CONCURRENCY": "3",
}


class Stuck(Exception):
    """The run cannot go on."""


class Pipeline:
    def __init__(self, rig, probes, without, patience):
        self.rig = rig
        self.probes = probes
        self.starts = 0
        self._patience = patience
        launch = [sys.executable, "-m", "tests.chaos.launch", str(probes.folder), *without]
        self._command = [*launch, "--", "up", "--port", "0"]
        self._ledger = Ledger(rig.client.settings)
        self._start()

    def close(self):
        self._ledger.close()
        self.rig.close()
        self.up.wait()

    def wait(self, condition, seconds):
        """Whether the condition came true in that time."""
        deadline = time.monotonic() + seconds
        while True:
            if self.up.poll() is not None:
                self._start()
            if (met := condition()) or time.monotonic() >= deadline:
                return bool(met)
            time.sleep(0.05)

    def ended(self):
        """How many jobs have ended."""
        return self._ledger.db.execute("SELECT count(*) FROM jobs WHERE open = 0").fetchone()[0]

    def backlog(self):
        """How many jobs have not."""
        return self._ledger.db.execute(
            "SELECT count(*) FROM jobs INDEXED BY open_jobs WHERE open = 1"
        ).fetchone()[0]

    def idle(self):
        return not self.rig.client.outbox.deliveries() and not self.backlog()

    def moves(self):
        """Waits until a job ends, or none is left."""
        before = self.ended()
        self.reaches(lambda: self.ended() > before or self.idle())

    def reaches(self, condition):
        """Waits for the condition for as long as jobs go on ending."""
        while not condition():
            before = self.ended()
            if not self.wait(lambda before=before: condition() or self.ended() > before, self._patience):
                raise Stuck(f"no job has ended in {self._patience:g} s")

    def jobs(self):
        """How many there are of each stage and state, with one of their reasons."""
        return self._ledger.db.execute(
            "SELECT stage, state, count(*), max(reason) FROM jobs GROUP BY 1, 2"
        ).fetchall()

    def most_attempts(self):
        return self._ledger.db.execute("SELECT max(attempts) FROM jobs").fetchone()[0]

    def _start(self):
        self.starts += 1
        with self.rig.log.open("ab") as log:
            self.up = psutil.Popen(
                self._command,
                env=self.rig.environment | SETTINGS,
                cwd=Path(__file__).parents[2],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
