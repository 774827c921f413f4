"""Removing what SQLite keeps of deleted rows, without rewriting the database as VACUUM does.

`PRAGMA secure_delete` zeroes a deleted row, but two kinds of copy outlive it: older versions of its page in the
write-ahead log, and copies that SQLite left in the unused middle of a page when it rearranged the page's rows.

The work is done by a process of its own, which runs this file. A process that closes a database's file loses
all its POSIX locks on that file, including those of its SQLite connections. Standard library only.
The layout of pages is described at https://sqlite.org/fileformat2.html.
"""

import mmap
import os
import sqlite3
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress

_WAIT_SECONDS = 5
"""How long to wait for readers of the old rows to finish."""
_ATTEMPTS = 5
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
"""By the first byte of a b-tree page. Overflow and free-list pages begin with 0, or with 1 past 64 GB."""
_PAGE_HEADER = struct.Struct(">BxxHH")
"""The page's type, its number of cells, and where the cells begin."""


def scrub(path: os.PathLike[str]) -> bool:
    """Scrub a database in WAL mode whose writers all use `secure_delete`. Readers go on meanwhile.

    False if it could not be done, as when a paused process holds a transaction open.
    """
    # The child process needs neither.
    import subprocess

    from afterturn.pipeline.home.disk import sync

    command = [sys.executable, "-I", "-S", __file__, os.fspath(path)]
    if subprocess.run(command, capture_output=True, check=False).returncode:
        return False
    # SQLite does not sync a log that it has emptied, so a power cut could bring the old pages back.
    with suppress(FileNotFoundError):  # The last connection to close deletes it.
        sync(f"{os.fspath(path)}-wal")
    return True


def _scrub(db: sqlite3.Connection, path: str) -> bool:
    for _ in range(_ATTEMPTS):
        is_busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if is_busy:
            return False
        db.execute("BEGIN IMMEDIATE")
        # With the write lock held and the log empty, nothing else can write to the file.
        if os.path.getsize(f"{path}-wal") == 0:
            descriptor = os.open(path, os.O_RDWR)  # Left open until the process ends, to keep the locks.
            pages = mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)
            for start, length in _leftovers(pages):
                os.pwrite(descriptor, bytes(length), start)
            os.fsync(descriptor)
            # Any commit makes the other connections drop their cached pages, which they might write back.
            db.execute(f"PRAGMA user_version = {db.execute('PRAGMA user_version').fetchone()[0]}")
            db.execute("COMMIT")
            return True
        db.execute("ROLLBACK")
    return False


def _leftovers(pages: mmap.mmap) -> Iterator[tuple[int, int]]:
    """The offset and length of each page's unused middle, where that is not all zeros."""
    size = int.from_bytes(pages[16:18])
    zeros = bytes(size)
    # With auto-vacuum, every so many pages there is a pointer map, which can look like a b-tree page.
    pointer_maps = range(size, len(pages), (size // 5 + 1) * size) if any(pages[52:56]) else range(0)
    for page in range(size, len(pages), size):  # The first page holds only the schema.
        kind, cells, content = _PAGE_HEADER.unpack_from(pages, page)
        if header := _HEADER_BYTES.get(kind):
            start = page + header + 2 * cells
            if not zeros.startswith(pages[start : page + content]) and page not in pointer_maps:
                yield start, page + content - start


if __name__ == "__main__":
    connection = sqlite3.connect(sys.argv[1], _WAIT_SECONDS, isolation_level=None)
    # It ends without closing. Closing could delete the log under a program that has lost its locks, by
    # reading the file for a backup, say.
    os._exit(0 if _scrub(connection, sys.argv[1]) else 1)
