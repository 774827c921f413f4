"""A consistent snapshot of a store. The lock is held only while hard links are made.

A commit replaces a file or appends to it, so a link and a length preserve what the file held.
"""

import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from afterturn.contracts.errors import Conflict, DiskUnavailable
from afterturn.contracts.portability import EXPORT_VERSION, Manifest
from afterturn.pipeline.home.disk import writing_to
from afterturn.pipeline.portability.contents import (
    CHUNK_BYTES,
    Checksum,
    ExportedFile,
    ExportPart,
    is_excluded,
    walk,
)
from afterturn.pipeline.portability.scratch import scratch_folder
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.cues import write_cues
from afterturn.pipeline.store.origin import Origin
from afterturn.pipeline.store.store import Store


class Snapshot:
    """Make it under the store's lock. Without a folder for the links, hold that lock until it has been read."""

    def __init__(self, store: Store, folder: Path | None) -> None:
        self.skipped: list[str] = []
        self.checksum = Checksum()
        self._folder = folder
        self._root = store.layout.root
        last, _ = journal.head(store.layout)
        if folder:
            with (folder / "listing").open("w") as listing:
                for number, path in enumerate(self._paths()):
                    os.link(f"{self._root}/{path}", link := f"{folder}/{number}", follow_symlinks=False)
                    print(json.dumps([link, path, os.lstat(link).st_size]), file=listing)
        self.manifest = Manifest(
            afterturn_export=EXPORT_VERSION,
            store=store.name,
            at=datetime.now(UTC),
            commits=last.number if last else 0,
        )

    def parts(self) -> Iterator[ExportPart]:
        yield self.manifest
        for location, path, length in self._files():
            with open(location, "rb") as file:
                status = os.fstat(file.fileno())
                # An editor may have saved into the same file since. Such an edit is taken whole.
                size = length if path.endswith(".jsonl") else status.st_size
                chunks = self.checksum.counting(path, _chunks(file, path, size))
                yield ExportedFile(path, bool(status.st_mode & 0o100), chunks, size)
        yield self.checksum.seal()

    def _paths(self) -> Iterator[str]:
        for path, plain in walk(self._root, is_excluded):
            if plain:
                yield path
            else:
                self.skipped.append(path)

    def _files(self) -> Iterator[tuple[str, str, int]]:
        """Where each file is read from, its path in the store, and its length."""
        if self._folder:
            with (self._folder / "listing").open() as listing:
                yield from map(json.loads, listing)
        else:
            for path in self._paths():
                yield f"{self._root}/{path}", path, os.lstat(f"{self._root}/{path}").st_size


def export_folder(store: Store) -> AbstractContextManager[Path]:
    """A temporary folder for an export's copy of the store. It lies in staging, which an erasure clears."""
    store.layout.staging.mkdir(0o700, exist_ok=True)
    return scratch_folder(store.layout.staging, "export-")


@contextmanager
def _snapshot_of_origin(store: Store, origin: Origin) -> Iterator[Snapshot]:
    """A cache lacks the history, so the store is fetched whole."""
    with ExitStack() as held:
        with writing_to(store.layout.root):
            whole = Store(held.enter_context(export_folder(store)) / "copy" / store.name)
            origin.download(whole.layout.root)
            # `MEMORY.md` is derived, and comes from this node's index, which is by now no older than the rest.
            with store.writing():
                write_cues(whole.layout, store.index)
        yield Snapshot(whole, None)


def snapshot(store: Store) -> AbstractContextManager[Snapshot]:
    origin = store.layout.origin
    return _snapshot_of_origin(store, origin) if origin else _snapshot_of_folder(store)


@contextmanager
def _snapshot_of_folder(store: Store) -> Iterator[Snapshot]:
    with writing_to(store.layout.root):
        store.layout.prepare()
    with ExitStack() as held:
        try:
            with writing_to(store.layout.root):
                folder = held.enter_context(export_folder(store))
                with store.writing():
                    taken = Snapshot(store, folder)
        except DiskUnavailable:
            # Nothing can be committed on a full or read-only disk, so holding the lock delays no one.
            held.enter_context(store.holding_still())
            if store.layout.interrupted():
                raise
            taken = Snapshot(store, None)
        yield taken


def _chunks(file: IO[bytes], path: str, size: int) -> Iterator[bytes]:
    read = file.readline if path.endswith(".jsonl") else file.read
    while size:
        if not (chunk := read(min(size, CHUNK_BYTES))):
            raise Conflict("a file of the store was cut short during the export; export again")
        size -= len(chunk)
        yield chunk
