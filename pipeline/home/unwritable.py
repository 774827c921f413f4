"""Recognising a disk that is full or read-only, and reading an SQLite database on it.

An ordinary connection fails there even to read, because it must first create the database's `-shm` file.
"""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from afterturn.pipeline.home.disk import out_of_files

_LEAST_FREE_BYTES = 256 << 10  # Room for a database's `-shm` file and a small transaction.


def is_writable(folder: Path) -> bool:
    return os.access(folder, os.W_OK) and shutil.disk_usage(folder).free >= _LEAST_FREE_BYTES


def disk_refuses(folder: Path) -> bool:
    """Whether writing one block fails, as on a full or read-only disk."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            os.write(probe.fileno(), bytes(4096))
    except OSError as error:
        return not out_of_files(error)
    return False


def read_without_writing(path: Path) -> sqlite3.Connection:
    """A connection that takes no space and follows no later change: use it briefly. A missing file is empty."""
    if not path.exists():
        return _connect(":memory:")
    log = Path(f"{path}-wal")
    if not log.exists() or not log.stat().st_size:
        return _connect(f"{path.as_uri()}?immutable=1")
    # Only `readonly_shm` reads the write-ahead log too. While such a connection is open, no other in this
    # process can write to the database, so it is copied and closed.
    with closing(_connect(f"{path.as_uri()}?mode=ro&readonly_shm=1")) as connection:
        return writable_copy(connection)


def writable_copy(connection: sqlite3.Connection) -> sqlite3.Connection:
    """A copy of the database in memory."""
    copy = _connect(":memory:")
    connection.backup(copy)
    return copy


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, isolation_level=None, uri=True, check_same_thread=False)
    connection.row_factory = sqlite3.Row
    connection.execute("PRAGMA temp_store = MEMORY")
    return connection
