"""A stage's pool forks only what its batches need, and stops those that overstay."""

import subprocess
import sys

import pytest

from afterturn.contracts.errors import TransientError
from afterturn.contracts.jobs import Job, Stage
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.ledger.isolation import WORKER_DIED, needs_own_process
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.release import Releaser

# In a process of its own, since the test runner has threads and must not fork.
SCENARIO = """
import os, pathlib, time
import psutil
from afterturn.workers.services.pool import Limits, Pool

def run(batch):
    with open(batch, "a") as file:
        print(os.getpid(), file=file)
    while batch == "hangs" or not os.path.exists("go"):
        time.sleep(0.01)

def pids(batch):
    path = pathlib.Path(batch)
    while not (path.exists() and path.read_text()):
        time.sleep(0.01)
    return path.read_text().split()

def until_empty(pool):
    while psutil.Process().children():
        pool.enforce_limits()
        time.sleep(0.01)

pool = Pool(run, Limits(9, batches_per_process=3, batch_seconds=60, paused_seconds=60, idle_seconds=0))
assert not psutil.Process().children()
pool.submit("suspect", isolated=True)
for batch in "abcda":
    pool.submit(batch)
assert pids("a") == pids("b") == pids("c")
assert len({*pids("a"), *pids("d"), *pids("suspect")}) == len(psutil.Process().children()) == 3
pathlib.Path("go").touch()
until_empty(pool)
assert len(pids("a")) == 1

pool = Pool(run, Limits(2, batches_per_process=1, batch_seconds=0.1, paused_seconds=60))
pool.submit("hangs")
pids("hangs")
until_empty(pool)
pool.submit("next")
pool.close()
assert pids("next") != pids("hangs")
"""


def test_batches_share_processes_which_end_when_idle_or_overdue(tmp_path):
    subprocess.run([sys.executable, "-c", SCENARIO], cwd=tmp_path, check=True, timeout=60)


@pytest.mark.parametrize(
    ("jobs", "failures", "expected"),
    [
        (1, [], False),
        (1, ["a bad answer"], False),
        (1, [WORKER_DIED], True),
        (1, ["a bad answer"] * 2, True),
        (2, [WORKER_DIED], False),  # It cost no attempt, and a whole backlog must not get a process a job.
    ],
)
def test_a_job_gets_its_own_process_after_a_death_and_for_its_last_attempt(home, jobs, failures, expected):
    ledger = Ledger(load_settings(home).model_copy(update={"max_attempts": 3, "retry_seconds": 0}))
    releaser = Releaser(ledger, uses_model=True)
    with ledger.writing():
        ledger.add(Job(id=f"job{n}", stage=Stage.EXTRACT, store="s", session="s") for n in range(jobs))
    [batch] = releaser.release(Stage.EXTRACT, 1, [])
    for reason in failures:
        ledger.start(batch.id)
        ledger.fail(batch.id, TransientError(reason))
        [batch] = releaser.release(Stage.EXTRACT, 1, [])
    assert needs_own_process(ledger, batch.id) == expected
    ledger.close()
