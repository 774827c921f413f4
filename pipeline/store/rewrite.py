"""The atomic commit of an erasure, retention or an upgrade, which rewrites history. The caller holds the lock.

1. The record is fsynced as `pending.json`, and every replacement is staged in `erasing/` with a manifest.
2. The journal gains its line, which names the new hashes of the rewritten records.
3. The replacements take their places, all that is under way is deleted, and the index is updated or deleted.
4. `erasing/` goes last, once the index and the vectors are clean. If it is found after a crash, both are deleted.
"""

import os
import shutil
from collections.abc import Callable, Iterable, Mapping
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
RETENTION_STAGE = "retention"


class _Manifest(Contract):
    files: dict[str, bool] = Field(default_factory=dict)
    """By path from the store's root: whether it is replaced, or else deleted."""
    leftovers: ErasedJobs


def commit(
    layout: Layout,
    entry: Entry,
    record: Record,
    files: Mapping[str, bytes | None],
    leftovers: ErasedJobs,
    update_index: Callable[[], None] | None = None,
) -> None:
    """After an error from the disk, the next open finishes or undoes it. Without `update_index`, the index goes."""
    if layout.origin:
        layout.origin.rewrite(entry, record, files, leftovers, update_index)
        return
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
    finish(layout, record, update_index)


def finish(layout: Layout, record: Record, update_index: Callable[[], None] | None = None) -> None:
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
    clear_derived(layout, record, update_index)
    clear_jobs(layout.root.parent.parent, layout.root.name, manifest.leftovers)
    sync(layout.root)
    sync(layout.private)
    os.replace(layout.pending, layout.record(record.number))
    sync(layout.record(record.number).parent)


def ends_work_under_way(record: Record) -> bool:
    """All do but retention, which drops nothing that the work in staging rests on."""
    return record.history_through is None


def clear_derived(layout: Layout, record: Record, update_index: Callable[[], None] | None) -> None:
    if ends_work_under_way(record):
        _remove_folder(layout.staging)
    _remove_folder(layout.private / "shadow")
    layout.staging.mkdir(0o700, exist_ok=True)
    for derived in (layout.cues, layout.swept, *layout.root.glob(".draft-*")):
        derived.unlink(missing_ok=True)
    if update_index:
        # Until the record is in history, nobody else indexes this commit.
        update_index()
    else:
        # Whoever holds the index open is left with a file that has no name, and opens the new one.
        for derived in _database(layout.index):
            derived.unlink(missing_ok=True)


def remove_empty_folders(layout: Layout, around: Iterable[str] | None = None) -> None:
    """A folder's name can tell as much as a file's. With `around`, only the folders above those files."""
    tops = ("memories/", "skills/", ".afterturn/skills/")
    if around is None:
        folders = {folder for top in tops for folder in (layout.root / top).glob("*/**")}
    else:
        above = {str(folder) for path in around if path.startswith(tops) for folder in Path(path).parents}
        folders = {layout.root / folder for folder in above if folder.startswith(tops)}
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()


def close(layout: Layout) -> None:
    _remove_folder(layout.erasing)
    sync(layout.private)


def clear_up(layout: Layout) -> None:
    """After a crash. If the erasure stands, its index and vectors may not be clean, so they are made anew."""
    last, _ = journal.head(layout)
    if last and last.stage in (STAGE, RETENTION_STAGE):
        for path in (*_database(layout.index), *_database(layout.vectors)):
            path.unlink(missing_ok=True)
        _remove_folder(layout.staging)  # It may hold an index that was being built.
        layout.staging.mkdir(0o700, exist_ok=True)
        remove_empty_folders(layout)
    close(layout)


def _database(path: Path) -> list[Path]:
    return [Path(f"{path}{suffix}") for suffix in ("", "-wal", "-shm")]


def _remove_folder(folder: Path) -> None:
    # A worker may be removing or adding a file of its own at the same moment.
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)
