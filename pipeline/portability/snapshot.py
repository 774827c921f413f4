"""A store as it stood between two commits. The lock is held only to make hard links.

A commit replaces a file or appends to it, so a link and a length keep what the file held.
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
from afterturn.pipeline.portability.contents import PIECE_BYTES, File, Part, Tally, left_out, walk
from afterturn.pipeline.portability.scratch import scratch
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.store import Store


class Snapshot:
    def __init__(self, store: Store, folder: Path) -> None:
        self.skipped: list[str] = []
        self.tally = Tally()
        self._folder = folder
        root = store.layout.root
        # The bare lock: a store that is paused for a move refuses writers, and is exported all the same.
        with Store.writing(store), (folder / "listing").open("w") as listing:
            last, _ = journal.head(store.layout)
            for number, (path, plain) in enumerate(walk(root, left_out)):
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

    def parts(self) -> Iterator[Part]:
        yield self.manifest
        with (self._folder / "listing").open() as listing:
            for number, path, length in map(json.loads, listing):
                with open(f"{self._folder}/{number}", "rb") as file:
                    status = os.fstat(file.fileno())
                    # An editor may have saved into the same file since. Such an edit is taken whole.
                    size = length if path.endswith(".jsonl") else status.st_size
                    pieces = self.tally.counting(path, _pieces(file, path, size))
                    yield File(path, bool(status.st_mode & 0o100), pieces, size)
        yield self.tally.seal()


@contextmanager
def snapshot(store: Store) -> Iterator[Snapshot]:
    with writing_to(store.layout.root):
        store.layout.prepare()
        store.layout.staging.mkdir(0o700, exist_ok=True)
    with scratch(store.layout.staging, "export-") as folder:
        yield Snapshot(store, folder)


def _pieces(file: IO[bytes], path: str, size: int) -> Iterator[bytes]:
    read = file.readline if path.endswith(".jsonl") else file.read
    while size:
        if not (piece := read(min(size, PIECE_BYTES))):
            raise Conflict("a file of the store was cut short during the export; export again")
        size -= len(piece)
        yield piece
