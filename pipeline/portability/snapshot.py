"""A consistent snapshot of a store. The lock is held only while hard links are made.

A commit replaces a file or appends to it, so a link and a length preserve what the file held.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from afterturn.contracts.errors import Conflict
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
from afterturn.pipeline.store.store import Store


class Snapshot:
    def __init__(self, store: Store, folder: Path) -> None:
        self.skipped: list[str] = []
        self.checksum = Checksum()
        self._folder = folder
        root = store.layout.root
        # `Store.writing` skips the subclass's check, so that a store which is paused for a move can be exported.
        with Store.writing(store), (folder / "listing").open("w") as listing:
            last, _ = journal.head(store.layout)
            for number, (path, plain) in enumerate(walk(root, is_excluded)):
                if not plain:
                    self.skipped.append(path)
                    continue
                os.link(f"{root}/{path}", link := f"{folder}/{number}", follow_symlinks=False)
                print(json.dumps([number, path, os.lstat(link).st_size]), file=listing)
        self.manifest = Manifest(
            afterturn_export=EXPORT_VERSION,
            store=store.name,
            at=datetime.now(UTC),
            commits=last.number if last else 0,
        )

    def parts(self) -> Iterator[ExportPart]:
        yield self.manifest
        with (self._folder / "listing").open() as listing:
            for number, path, length in map(json.loads, listing):
                with open(f"{self._folder}/{number}", "rb") as file:
                    status = os.fstat(file.fileno())
                    # An editor may have saved into the same file since. Such an edit is taken whole.
                    size = length if path.endswith(".jsonl") else status.st_size
                    chunks = self.checksum.counting(path, _chunks(file, path, size))
                    yield ExportedFile(path, bool(status.st_mode & 0o100), chunks, size)
        yield self.checksum.seal()


@contextmanager
def snapshot(store: Store) -> Iterator[Snapshot]:
    with writing_to(store.layout.root):
        store.layout.prepare()
        store.layout.staging.mkdir(0o700, exist_ok=True)
    with scratch_folder(store.layout.staging, "export-") as folder:
        yield Snapshot(store, folder)


def _chunks(file: IO[bytes], path: str, size: int) -> Iterator[bytes]:
    read = file.readline if path.endswith(".jsonl") else file.read
    while size:
        if not (chunk := read(min(size, CHUNK_BYTES))):
            raise Conflict("a file of the store was cut short during the export; export again")
        size -= len(chunk)
        yield chunk
