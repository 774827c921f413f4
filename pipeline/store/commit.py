"""Atomic commits: wherever the process dies, all of a commit is applied or none. The caller holds the lock.

1. The record, with every file's content before and after, is fsynced as `pending.json`.
2. Sources are appended and new files are staged. All that needs disk space has now been written.
3. The journal gains its line. From here on the commit exists.
4. The staged files take their places, and the record moves into history.

So a `pending.json` is a commit under way: `recover` finishes it if the journal names it, else undoes it.
In a cluster, one transaction takes the place of these steps: see `cluster/cache.py`.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import ValidationError

from afterturn.contracts.changes import Append, Change, ChangeSet, Entry, Record
from afterturn.pipeline.home import tracing
from afterturn.pipeline.home.disk import read_file, sync, write_file
from afterturn.pipeline.home.ids import content_hash, random_id
from afterturn.pipeline.store import journal, rewrite
from afterturn.pipeline.store.layout import Layout


def commit(
    layout: Layout, plan: ChangeSet, changes: Sequence[Change], lines: Mapping[str, bytes]
) -> tuple[Entry, Record]:
    """Write the changes and append the source lines, by the four steps above."""
    with tracing.spans("afterturn.commit", "INTERNAL", tracing.current_parents(), {}) as spans:
        entry, record = _commit(layout, plan, changes, lines)
        for span in spans:
            span.set({"afterturn.commit": entry.id, "afterturn.changes": len(changes)})
    return entry, record


def _commit(
    layout: Layout, plan: ChangeSet, changes: Sequence[Change], lines: Mapping[str, bytes]
) -> tuple[Entry, Record]:
    last, end = journal.head(layout)
    salt = random_id(32)
    record = Record(
        number=last.number + 1 if last else 1,
        id=random_id(),
        salt=salt,
        summary=plan.summary,
        changes=list(changes),
        appends=[
            Append(
                path=path, offset=_size(layout.root / path), length=len(data), hash=content_hash(data, salt)
            )
            for path, data in lines.items()
        ],
        dropped=plan.dropped,
        model=plan.model,
        prompt=plan.prompt,
    )
    entry = journal.next_entry(last, record, plan.stage, jobs=plan.jobs)
    if layout.origin:
        layout.origin.append(entry, record, lines)
        return entry, record
    try:
        write_file(layout.pending, journal.recorded(record))
        sync(layout.private)
        _append(layout, record, lines)
        _stage(layout, record)
        _truncate(layout.journal, end)
        write_file(layout.journal, journal.line(entry), append=True)
    except OSError:
        _truncate(layout.journal, end)
        _undo(layout, record)
        raise
    _finish(layout, record)
    return entry, record


def recover(layout: Layout) -> None:
    """Finish or undo whatever commit or erasure a crash interrupted. Raises if the journal has lost its end."""
    # Otherwise the lost commits' files would pass for edits by hand, and their records be overwritten.
    journal.require_end(layout)
    _recover_pending(layout)
    if layout.erasing.exists():
        rewrite.clear_up(layout)


def _recover_pending(layout: Layout) -> None:
    recorded = read_file(layout.pending)
    if recorded is None:
        return
    try:
        record = Record.model_validate_json(recorded)
    except ValidationError:
        layout.pending.unlink()  # Torn, so nothing after it had begun.
        return
    last, end = journal.head(layout)
    if not (last and last.id == record.id):
        _truncate(layout.journal, end)
        # An erasure has appended nothing yet: its traces are staged whole.
        _undo(layout, record.but(appends=[]) if record.burial else record)
    elif layout.erasing.exists():  # It rewrites history: an erasure, or an upgrade.
        rewrite.finish(layout, record)
    else:
        _stage(layout, record)
        _finish(layout, record)


def _append(layout: Layout, record: Record, lines: Mapping[str, bytes]) -> None:
    for path, data in lines.items():
        _make_folder((layout.root / path).parent)
        write_file(layout.root / path, data, append=True, durable=False)
    for path in lines:
        sync(layout.root / path)
    if any(append.offset == 0 for append in record.appends):
        sync(layout.root / "sources")


def _stage(layout: Layout, record: Record) -> None:
    """Write each new file under a temporary name, so that only renames are left to do."""
    written = [(n, change.after) for n, change in enumerate(record.changes) if change.after is not None]
    folders = {os.path.dirname(change.path) for change in record.changes if change.after is not None}
    for folder in (layout.staging, layout.record(record.number).parent, *(layout.root / f for f in folders)):
        _make_folder(folder)
    # Written first and synced afterwards, which lets the file system flush them together.
    for number, data in written:
        write_file(_staged(layout, number), data, durable=False)
    for number, _ in written:
        sync(_staged(layout, number))


def _finish(layout: Layout, record: Record) -> None:
    """Rename the staged files into place. It can be repeated after a crash."""
    folders = set()
    for number, change in enumerate(record.changes):
        target = f"{layout.root}/{change.path}"
        folders.add(os.path.dirname(target))
        if read_file(target) != change.before:
            # Already in place, or edited by a person meanwhile. Their edit stands, and is adopted later.
            Path(_staged(layout, number)).unlink(missing_ok=True)
        elif change.after is not None:
            os.replace(_staged(layout, number), target)
        elif change.before is not None:
            os.unlink(target)
    for folder in filter(os.path.isdir, folders):
        sync(folder)
    os.replace(layout.pending, layout.record(record.number))
    sync(layout.record(record.number).parent)


def _undo(layout: Layout, record: Record) -> None:
    """Take back the appended sources and the staged files of a commit that the journal does not name."""
    for append in record.appends:
        if append.offset:
            _truncate(layout.root / append.path, append.offset)
        else:
            (layout.root / append.path).unlink(missing_ok=True)
    for number in range(len(record.changes)):
        Path(_staged(layout, number)).unlink(missing_ok=True)
    layout.pending.unlink(missing_ok=True)


def _staged(layout: Layout, number: int) -> str:
    return f"{layout.staging}/commit-{number}"


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _truncate(path: Path, size: int) -> None:
    if _size(path) > size:
        os.truncate(path, size)
        sync(path)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(0o700)
        sync(folder.parent)
