"""Many processes write one store, and one of them is paused while it holds the lock."""

import os
import signal
import subprocess
import sys

import pytest

from afterturn import Client
from afterturn.contracts.errors import LockTimeout

WRITER = """
import sys
from afterturn import Client
store = Client().store("s")
print("ready", flush=True)
for number in range(10):
    store.remember("Our region is eu-west.", session=f"{sys.argv[1]}-{number}")
    store.remember(f"Note {number} of writer {sys.argv[1]}")
"""

# It stops itself after reading the memory and before writing it back: where a lease would lose an update.
PAUSED = """
import os, signal
from afterturn import Client
from afterturn.pipeline.store import store as module
real = module.commit
def commit(*args):
    os.kill(os.getpid(), signal.SIGSTOP)
    return real(*args)
module.commit = commit
Client().store("s").remember("Our region is eu-west.", session="paused")
"""


@pytest.fixture
def paused(client):
    client.store("s").remember("Our region is eu-west.", session="first")
    with subprocess.Popen([sys.executable, "-c", PAUSED]) as process:
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        yield process
        process.kill()


@pytest.mark.both_backends
def test_no_update_is_lost_while_a_holder_is_paused(client, paused, monkeypatch):
    store = client.store("s")
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, str(n)], stdout=subprocess.PIPE) for n in range(6)
    ]
    for writer in writers:
        assert writer.stdout.readline() == b"ready\n"

    monkeypatch.setenv("AFTERTURN_LOCK_SECONDS", "0.5")
    with pytest.raises(LockTimeout, match=f"process {paused.pid} has held the lock"):
        Client().store("s").remember("This one gives up.")
    assert len(store.log()) == 1
    assert store.recall("Which region?").items[0].text == "Our region is eu-west."

    paused.send_signal(signal.SIGCONT)
    assert [process.wait() for process in [paused, *writers]] == [0] * 7
    memories = store.list()
    assert len(memories) == 61
    assert len(next(m for m in memories if "region" in m.text).sources) == 62
    assert store.verify().damage == []


@pytest.mark.both_backends
def test_the_lock_is_free_once_its_holder_is_killed(client, paused):
    paused.kill()
    paused.wait()
    assert len(client.store("s").remember("Our region is eu-west.", session="next").sources) == 2
