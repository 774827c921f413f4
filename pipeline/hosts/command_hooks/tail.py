"""Reads complete records from a growing JSON Lines file, starting at an offset. Standard library only."""

from __future__ import annotations

import json

from afterturn.pipeline.home.ids import content_hash
from afterturn.pipeline.hosts.clipping import read_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

    from afterturn.pipeline.hosts.command_hooks.turns import Json

_MARK_BYTES = 1024
"""How much of the file before an offset is hashed: enough to include a record's unique id."""


class Tail:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.end = 0
        """The offset after the last complete line that was read."""

    def records(self, start: int) -> Iterator[tuple[int, Json]]:
        self.end = self._file.seek(start)
        while line := read_line(self._file):
            try:
                record = json.loads(line.decode("utf-8-sig", "replace"), strict=False)
            except (ValueError, RecursionError):
                if not line.endswith(b"\n"):
                    return  # The host is still writing it.
                record = None
            position, self.end = self.end, self._file.tell()
            if isinstance(record, dict):
                yield position, record

    def mark(self, offset: int) -> str:
        """A checksum of the bytes before `offset`. It changes if the file is truncated or replaced."""
        start = self._file.seek(max(offset - _MARK_BYTES, 0))
        return content_hash(self._file.read(offset - start))
