"""Open files are bounded for the process, and running out of them is called what it is."""

import gc
import os
import resource
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from afterturn.contracts.errors import TooManyOpenFiles
from afterturn.pipeline.home.database import connect
from afterturn.pipeline.home.disk import write_file, writing_to
from afterturn.pipeline.store import open_stores


def open_files():
    return len(os.listdir("/dev/fd"))


def on_another_thread(call):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(call).result()


@contextmanager
def no_files_left():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.fixture
def names(client, monkeypatch):
    monkeypatch.setattr(open_stores, "limit", lambda: 4)
    client.store("s0").remember("The port is 8080.")
    client.stores.existing("s0").index.close()
    for number in range(1, 10):
        shutil.copytree(client.stores.folder / "s0", client.stores.folder / f"s{number}")
    return client.stores.names()


@pytest.mark.parametrize(
    "read",
    [
        lambda client, name: client.store(name).recall("port").items,
        lambda client, name: client.stores.existing(name).live.catalog.sharing,
    ],
)
def test_threads_share_one_limit_without_waiting_for_garbage_collection(client, names, read):
    together = threading.Barrier(6)

    def read_all(_):
        together.wait()
        return all(read(client, name) for name in names)

    gc.collect()
    before = open_files()
    gc.disable()
    try:
        with ThreadPoolExecutor(6) as threads:
            assert all(threads.map(read_all, range(6)))
            # SQLite holds back a closed connection's file while another connection has it locked.
            assert open_files() - before <= 4 * (3 + 6)
    finally:
        gc.enable()


@pytest.mark.one_machine
def test_a_store_passes_to_another_thread_only_after_it_is_given_back(client, names):
    with open_stores.borrowing():
        mine = client.stores.existing("s1")
        assert on_another_thread(lambda: client.stores.existing("s1")) is not mine
    with open_stores.borrowing():
        mine = client.stores.existing("s2")
    assert on_another_thread(lambda: client.stores.existing("s2")) is mine


@pytest.mark.one_machine
def test_a_store_in_use_stays_open_while_other_threads_pass_the_limit(client, names):
    rows = client.stores.existing("s1")
    cursor = rows.catalog.query("SELECT 1 UNION SELECT 2")
    on_another_thread(lambda: [client.store(name).recall("port") for name in names])
    assert len(cursor.fetchall()) == 2


@pytest.mark.parametrize("opening", [lambda path: connect(path, 1), lambda path: write_file(path, b"")])
def test_running_out_of_files_is_not_blamed_on_the_disk(tmp_path, opening):
    with pytest.raises(TooManyOpenFiles, match="ulimit -n") as raised, no_files_left(), writing_to(tmp_path):
        opening(tmp_path / "file")
    assert "disk" not in str(raised.value)
