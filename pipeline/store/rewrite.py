"""The atomic commit of an erasure or an upgrade, which rewrites history. The caller holds the lock.

1. The record is fsynced as `pending.json`, and every replacement is staged in `erasing/` with a manifest.
2. The journal gains its line, which names the new hashes of the rewritten records.
3. The replacements take their places, and all that is derived or under way is deleted.
4. `erasing/` goes last, once the vectors are pruned.
"""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from afterturn.contracts.base import Contract
from afterturn.contracts.changes import Entry, Record
from afterturn.pipeline.home.disk import read_file, sync, write_file
from afterturn.pipeline.ledger.erased_jobs import ErasedJobs, clear_jobs
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.layout import Layout

STAGE = "erase"


class _Manifest(Contract):
    files: dict[str, bool] = Field(default_factory=dict)
    """By path from the store's root: whether it is replaced, or else deleted."""
    leftovers: ErasedJobs


def commit(
    layout: Layout, entry: Entry, record: Record, files: Mapping[str, bytes | None], leftovers: ErasedJobs
) -> None:
    """After an error from the disk, the next open finishes or undoes it."""
    manifest = _Manifest(files={path: data is not None for path, data in files.items()}, leftovers=leftovers)
    write_file(layout.pending, journal.recorded(record))
    layout.erasing.mkdir(0o700)
    layout.record(record.number).parent.mkdir(0o700, parents=True, exist_ok=True)
    for number, data in enumerate(files.values()):
        if data is not None:
            write_file(layout.erasing / str(number), data, durable=False)
    write_file(layout.erasing / "manifest", manifest.model_dump_json().encode(), durable=False)
    for path in (*layout.erasing.iterdir(), layout.erasing, layout.history, layout.private):
        sync(path)
    os.truncate(layout.journal, journal.head(layout)[1])
    write_file(layout.journal, journal.line(entry), append=True)
    finish(layout, record)


def finish(layout: Layout, record: Record) -> None:
    """Move the staged files into place and delete derived data. It can be repeated after a crash."""
    manifest = _Manifest.model_validate_json(read_file(layout.erasing / "manifest") or b"")
    for number, (path, replaced) in enumerate(manifest.files.items()):
        target, staged = layout.root / path, layout.erasing / str(number)
        # A delivery that has left the outbox meanwhile must not return to it.
        if not replaced or (path.startswith("../") and not target.exists()):
            target.unlink(missing_ok=True)
        elif staged.exists():
            target.parent.mkdir(0o700, parents=True, exist_ok=True)
            os.replace(staged, target)
    for folder in filter(Path.is_dir, {(layout.root / path).parent for path in manifest.files}):
        sync(folder)
    # A folder's name can tell as much as a file's.
    for top in ("memories", "skills", ".afterturn/skills"):
        for folder in sorted((layout.root / top).glob("*/**"), reverse=True):
            with suppress(OSError):
                folder.rmdir()
    _remove_folder(layout.staging)
    _remove_folder(layout.private / "shadow")
    layout.staging.mkdir(0o700, exist_ok=True)
    # Whoever holds the index open is left with a file that has no name, and opens the new one.
    for derived in (layout.cues, layout.swept, *layout.root.glob(".draft-*"), *_database(layout.index)):
        derived.unlink(missing_ok=True)
    clear_jobs(layout.root.parent.parent, layout.root.name, manifest.leftovers)
    sync(layout.root)
    sync(layout.private)
    os.replace(layout.pending, layout.record(record.number))
    sync(layout.record(record.number).parent)


def close(layout: Layout) -> None:
    _remove_folder(layout.erasing)
    sync(layout.private)


def clear_up(layout: Layout) -> None:
    """After a crash. If the erasure stands, its vectors may not have been pruned, so they are made anew."""
    last, _ = journal.head(layout)
    if last and last.stage == STAGE:
        for path in _database(layout.vectors):
            path.unlink(missing_ok=True)
    close(layout)


def _database(path: Path) -> list[Path]:
    return [Path(f"{path}{suffix}") for suffix in ("", "-wal", "-shm")]


def _remove_folder(folder: Path) -> None:
    # A worker may be removing or adding a file of its own at the same moment.
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)
