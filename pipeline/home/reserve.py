"""Disk space that is set aside while a disk fills up, because freeing space takes some first.

An erasure, for one, writes the files that it changes anew before it deletes the old ones.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from afterturn.pipeline.home.disk import write_file
from afterturn.pipeline.home.paths import make_folder

_LOW_BYTES = 1 << 30
"""With more than this free, nothing is set aside."""
_LARGEST_BYTES = 32 << 20
_SHARE_OF_DISK = 1 / 16


def keep_reserve(home: Path) -> None:
    """Set the space aside if the disk is getting full, but still has room to spare."""
    with suppress(OSError):
        free, size = _free_and_reserve_bytes(home)
        if 3 * size < free < _LOW_BYTES and not _path(home).exists():
            make_folder(home, "run")
            # Random bytes, since a file system that compresses would give zeros no space.
            write_file(_path(home), os.urandom(size), durable=False)


def release_reserve(home: Path) -> None:
    """Call it before work that frees space. It does nothing unless the disk is all but full."""
    with suppress(OSError):
        free, size = _free_and_reserve_bytes(home)
        if free < 2 * size:
            _path(home).unlink()


def _path(home: Path) -> Path:
    return home / "run" / "reserve"


def _free_and_reserve_bytes(home: Path) -> tuple[int, int]:
    usage = shutil.disk_usage(home)
    return usage.free, min(int(usage.total * _SHARE_OF_DISK), _LARGEST_BYTES)
