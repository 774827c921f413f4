import os
import subprocess
import sys

from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.stores import Stores
from afterturn.pipeline.store.write_ahead_logs import checkpoint, remove_logs, trim_quiet_logs
from tests.inline import texts

KILLED_WRITER = """
import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE kept (words); INSERT INTO kept VALUES ('in the log')")
os._exit(0)
"""


def test_the_log_of_an_open_store_is_emptied_only_once_it_is_quiet(client):
    client.store().remember("Our region is eu-west.")
    layout = Stores(load_settings()).existing("default").layout
    log = layout.private / "index.sqlite-wal"
    os.utime(log)
    trim_quiet_logs(layout)
    assert log.stat().st_size > 0
    os.utime(log, (0, 0))
    trim_quiet_logs(layout)
    assert log.stat().st_size == 0
    assert texts(client.store()) == ["Our region is eu-west."]


def test_what_a_killed_worker_left_in_a_log_moves_into_the_database(tmp_path):
    layout = Layout(tmp_path / "a home?#" / "stores" / "s")
    layout.private.mkdir(parents=True)
    subprocess.run([sys.executable, "-c", KILLED_WRITER, layout.index], check=True)
    (layout.private / "vectors.sqlite-wal").touch()
    remove_logs(tmp_path / "a home?#")
    assert b"in the log" in layout.index.read_bytes()
    assert sorted(os.listdir(layout.private)) == ["index.sqlite", "vectors.sqlite-wal"]


def test_the_index_of_a_small_store_is_small(client):
    client.store().remember("Our region is eu-west.")
    index = Stores(load_settings()).existing("default").layout.index
    checkpoint(index)
    assert 0 < index.stat().st_size < 90_000
