"""Telling whether a person has added, moved or deleted a memory file, without listing the folders.

The table `folders` has the stamp that each folder had when the index was known to hold all its files. A commit
changes the stamps too, so it carries that knowledge over to the new ones.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePath

from afterturn.contracts.errors import DiskUnavailable, LockTimeout
from afterturn.pipeline.store.index import Index
from afterturn.pipeline.store.layout import Layout, is_memory_path


def are_unchanged(index: Index) -> bool:
    known = dict(index.db.execute("SELECT path, stamp FROM folders"))
    return "memories" in known and known == _stamps(index.layout, known)


@contextmanager
def reading_all_files(index: Index) -> Iterator[None]:
    """Around a scan that brings the index in line with every file."""
    root = index.layout.root
    folders = (os.path.relpath(folder, root) for folder, _, _ in os.walk(root / "memories"))
    stamps = _stamps(index.layout, folders)
    yield
    with index.writing() as db:
        db.execute("DELETE FROM folders")
        db.executemany("INSERT INTO folders VALUES (?, ?)", stamps.items())


@contextmanager
def committing(index: Index, paths: Iterable[str]) -> Iterator[None]:
    """Around a commit that changes these files."""
    parents = {os.path.dirname(path) for path in paths if is_memory_path(path)}
    folders = {str(folder) for parent in parents for folder in (parent, *PurePath(parent).parents[:-1])}
    before = _stamps(index.layout, folders)
    yield
    after = _stamps(index.layout, folders)
    if changed := [(one, before[one], after[one]) for one in folders if before[one] != after[one]]:
        # The commit stands. Stamps that stay behind only cost the next erasure a scan.
        with suppress(LockTimeout, DiskUnavailable), index.writing() as db:
            db.executemany("INSERT OR IGNORE INTO folders VALUES (?, NULL)", [row[:1] for row in changed])
            db.executemany("UPDATE folders SET stamp = ?3 WHERE path = ?1 AND stamp IS ?2", changed)
            # An empty folder's name can tell as much as a file's, and an erasure removes it.
            gone = [(one,) for one in folders if after[one] is None]
            db.executemany("DELETE FROM folders WHERE path = ?", gone)


def _stamps(layout: Layout, folders: Iterable[str]) -> dict[str, str | None]:
    return {folder: layout.stamp(folder) for folder in folders}
