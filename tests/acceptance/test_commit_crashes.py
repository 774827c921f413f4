"""A commit is killed at each of its writes, or meets a full disk there, and the store is always whole."""

import errno
import itertools
import multiprocessing
import os
import signal

import pytest

from afterturn import Client
from afterturn.contracts.errors import DiskUnavailable

NO_FAULT = 3
"""The writer's exit status if its commit had fewer steps than the one that was to fail."""


def write_with_fault(store_name, step, fault):
    """Supersedes one memory, adds another and appends a source: three files and the journal in one commit."""
    calls = itertools.count(1)

    def breaking(name):
        real = getattr(os, name)

        def call(*args, **kwargs):
            if next(calls) == step:
                if name == "write":
                    real(args[0], args[1][: len(args[1]) // 2])
                if fault == "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*args, **kwargs)

        setattr(os, name, call)

    store = Client().store(store_name)
    store.list()
    for name in ("write", "fsync", "replace", "unlink"):
        breaking(name)
    try:
        store.remember("Our database is Postgres.")
    except DiskUnavailable as error:
        assert "No space left" in str(error)
    os._exit(NO_FAULT if next(calls) <= step else 0)


BEFORE = {"Our database is MySQL.": "active"}
AFTER = {"Our database is MySQL.": "superseded", "Our database is Postgres.": "active"}


@pytest.mark.both_backends
@pytest.mark.parametrize("fault", ["kill", "full"])
def test_a_commit_is_whole_or_absent_whichever_write_fails(fault, home, backend):
    seen = []
    for step in itertools.count(1):
        name = f"step-{step}"
        with Client() as client:
            client.store(name).remember("Our database is MySQL.")
        writer = multiprocessing.get_context("fork").Process(
            target=write_with_fault, args=(name, step, fault)
        )
        writer.start()
        writer.join()
        assert writer.exitcode in (NO_FAULT, -signal.SIGKILL if fault == "kill" else 0), step

        store = Client().store(name)
        state = {memory.text: memory.status for memory in store.list(all=True)}
        checked = store.verify()
        assert state in (BEFORE, AFTER), step
        assert (checked.damage, checked.edits) == ([], []), step
        assert checked.messages == checked.commits == len(state), step
        assert ("Postgres" in (home / "stores" / name / "MEMORY.md").read_text()) <= (state == AFTER)
        store.remember("Our region is eu-west.")
        assert store.verify().damage == []
        seen.append(state == AFTER)
        if writer.exitcode == NO_FAULT:
            break
    assert seen == sorted(seen), "there is one point before which it is undone and after which it stands"
    if backend == "disk":  # In a cluster the transaction comes first, and the files are its cache.
        assert seen.count(False) >= 8
    assert seen.count(True) >= 4
