"""A working folder that goes when its work ends or, after a kill, when the next such work begins."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from afterturn.pipeline.home import locks


@contextmanager
def scratch(parent: Path, prefix: str) -> Iterator[Path]:
    for held in parent.glob(f"{prefix}*/held"):
        with suppress(FileNotFoundError):  # Its owner may be removing it just now.
            if abandoned := locks.acquire(held):
                with abandoned:
                    shutil.rmtree(held.parent, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True) as name:
        # Locked under another name, so that no one takes it for abandoned in between.
        lock = locks.acquire(Path(name, "new"))
        assert lock is not None
        with lock:
            lock.path.rename(Path(name, "held"))
            yield Path(name)
