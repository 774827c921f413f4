"""A commit is killed at each of its writes, or meets a full disk there, and the store is always whole."""

import itertools
import shutil
import subprocess
import sys

import pytest

from afterturn import Client

# Supersedes one memory, adds another and appends a source: three files and the journal in one commit.
WRITER = """
import errno, os, signal, sys
from afterturn import Client
from afterturn.contracts.errors import DiskUnavailable

step, fault = int(sys.argv[1]), sys.argv[2]

def breaking(name):
    real = getattr(os, name)
    def call(*args, **kwargs):
        global step
        step -= 1
        if step == 0:
            if name == "write":
                real(args[0], args[1][: len(args[1]) // 2])
            if fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*args, **kwargs)
    setattr(os, name, call)

store = Client().store("s")
store.list()
for name in ("write", "fsync", "replace", "unlink"):
    breaking(name)
try:
    store.remember("Our database is Postgres.")
except DiskUnavailable as error:
    assert "No space left" in str(error)
print("finished" if step > 0 else "faulted")
"""

BEFORE = {"Our database is MySQL.": "active"}
AFTER = {"Our database is MySQL.": "superseded", "Our database is Postgres.": "active"}


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_a_commit_is_whole_or_absent_whichever_write_fails(fault, home, tmp_path, monkeypatch):
    Client().store("s").remember("Our database is MySQL.")
    seen = []
    for step in itertools.count(1):
        copy = shutil.copytree(home, tmp_path / f"step-{step}")
        monkeypatch.setenv("AFTERTURN_HOME", str(copy))
        run = subprocess.run([sys.executable, "-c", WRITER, str(step), fault], capture_output=True, text=True)
        assert run.returncode in (0, -9), run.stderr

        store = Client().store("s")
        state = {memory.text: memory.status for memory in store.list(all=True)}
        checked = store.verify()
        assert state in (BEFORE, AFTER), step
        assert (checked.damage, checked.edits) == ([], []), step
        assert checked.messages == checked.commits == len(state), step
        assert ("Postgres" in (copy / "stores/s/MEMORY.md").read_text()) <= (state == AFTER)
        store.remember("Our region is eu-west.")
        assert store.verify().damage == []
        seen.append(state == AFTER)
        if "finished" in run.stdout:
            break
    assert seen == sorted(seen), "there is one point before which it is undone and after which it stands"
    assert seen.count(False) >= 8
    assert seen.count(True) >= 4
