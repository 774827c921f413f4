"""Temporary folders that are removed after use or, after a crash, when the next one is created."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from afterturn.pipeline.home import locks


@contextmanager
def scratch_folder(parent: Path, prefix: str) -> Iterator[Path]:
    """Yield a new folder. A lock in it marks it as in use, so that abandoned ones can be told apart."""
    clear_abandoned(parent, prefix)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True) as name:
        # Locked under another name, so that no one takes it for abandoned in between.
        lock = locks.acquire(Path(name, "new"))
        assert lock is not None
        with lock:
            lock.path.rename(Path(name, "held"))
            yield Path(name)


def clear_abandoned(parent: Path, prefix: str) -> None:
    """Remove the scratch folders whose process has died."""
    for held in parent.glob(f"{prefix}*/held"):
        with suppress(FileNotFoundError):  # Its owner may be removing it just now.
            if abandoned := locks.acquire(held):
                with abandoned:
                    shutil.rmtree(held.parent, ignore_errors=True)
