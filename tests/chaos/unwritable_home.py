"""Uses a home on a real read-only disk, and then on a real full one. It exits with 77 if none can be mounted."""

import os
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

from afterturn import Client
from afterturn.contracts.errors import DiskUnavailable
from afterturn.pipeline.store.write_ahead_logs import checkpoint
from tests.chaos import disk
from tests.inline import drain, tell, texts, user

CANNOT_MOUNT = 77


def fill_home():
    with Client() as client:
        store = client.store("acme")
        tell(store, "I live in Oslo.", user="ana")
        tell(store, "I live in Rome.", user="bo")
        store.turn_end([user("I work at Initech.")], user="ana", session="waiting")


def read_everything(outside, name):
    with Client() as client:
        store = client.store("acme")
        assert "Oslo" in store.recall("where do I live", user="ana").context
        assert not store.verify().damage
        assert client.status().events.pending == 1
        assert (
            store.export(outside / f"{name}.tar.gz").files
            > store.export(outside / f"{name}.jsonl", user="bo").files
        )
        assert [one.memories for one in client.list_stores()] == [2]
        with pytest.raises(DiskUnavailable, match=f"cannot write to {client.settings.home}"):
            store.remember("Deploys are on Fridays.")


def in_child(function, *arguments):
    """In a process of its own, which finds no database open and leaves none."""
    if not (pid := os.fork()):
        try:
            function(*arguments)
        except BaseException:  # noqa: BLE001 (the child must not return into its parent's code)
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0, function.__name__


def main(folder):
    (small := folder / "small").mkdir(exist_ok=True)
    os.environ["AFTERTURN_HOME"] = str(home := small / "home")
    with disk.mounted(small, 16):
        in_child(fill_home)
        subprocess.run(["mount", "-o", "remount,ro", small], check=True)
        in_child(read_everything, folder, "read-only")
        subprocess.run(["mount", "-o", "remount,rw", small], check=True)
        for index in home.glob("stores/*/.afterturn/index.sqlite*"):
            index.unlink()  # The worst case: readers have to index the store in memory.
        # Otherwise the first reader to close the ledger deletes its log, and the disk is no longer full.
        checkpoint(home / "ledger.sqlite")
        with Client() as client:
            with disk.filled(small):
                in_child(read_everything, folder, "full")
                assert texts(store := client.store("acme"), user="bo")
                assert store.erase(user="bo").memories == 1
                assert not [
                    path for path in home.rglob("*") if path.is_file() and b"Rome" in path.read_bytes()
                ]
            drain()
            assert len(texts(store, user="ana")) == 2 and not store.verify().damage


if __name__ == "__main__":
    if not disk.enter_namespace():
        raise SystemExit(CANNOT_MOUNT)
    main(Path(sys.argv[1]))
