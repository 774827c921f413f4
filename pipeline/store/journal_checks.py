"""Finding damage in a journal, without the store's lock and without its index."""

import math
import time
import zlib
from collections.abc import Iterator
from typing import IO, NamedTuple

from pydantic import ValidationError

from afterturn.contracts.changes import Entry
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.journal import JournalDamaged
from afterturn.pipeline.store.layout import Layout

_CHUNK_BYTES = 1 << 20


class Checked(NamedTuple):
    """How much of a journal was found whole. Comparing the checksum is far quicker than parsing that again."""

    offset: int = 0
    checksum: int = 0
    number: int = 0
    hash: str = journal.ORIGIN


def check(layout: Layout, before: Checked | None = None, deadline: float = math.inf) -> tuple[Checked, bool]:
    """Follow the chain, or raise `JournalDamaged`. Returns how far it came, and whether that is the end.

    `before` is an earlier result, and `deadline` a time on the monotonic clock.
    """
    journal.require_end(layout)
    with layout.journal.open("rb") as file:
        done = before if before and _checksum(file, before.offset) == before.checksum else Checked()
        file.seek(done.offset)
        for text in file:
            if not text.endswith(b"\n"):
                break  # A commit that is being written, or was torn before it existed.
            entry = _intact(text)
            if entry is None or (entry.number, entry.previous) != (done.number + 1, done.hash):
                raise journal.damaged(layout, f"is altered or unreadable at commit {done.number + 1}")
            done = Checked(done.offset + len(text), zlib.crc32(text, done.checksum), entry.number, entry.hash)
            if time.monotonic() > deadline:
                return done, False
    return done, True


def damage(layout: Layout) -> str | None:
    try:
        check(layout)
    except JournalDamaged as error:
        return str(error)
    return None


def intact_entries(layout: Layout) -> Iterator[Entry]:
    """The entries that still match their own hashes, whatever lies between them."""
    # Split at each entry's start and end, since damage may have taken or added line ends.
    for piece in (read_file(layout.journal) or b"").split(b'{"number":')[1:]:
        if entry := _intact(b'{"number":' + piece[: piece.find(b'"}', piece.find(b'"hash":')) + 2]):
            yield entry


def _intact(text: bytes) -> Entry | None:
    try:
        entry = Entry.model_validate_json(text)
    except ValidationError:
        return None
    return entry if entry.hash == journal.chain_hash(entry) else None


def _checksum(file: IO[bytes], length: int) -> int | None:
    """Of the file's first bytes. None if it has fewer."""
    checksum = 0
    while length:
        if not (chunk := file.read(min(length, _CHUNK_BYTES))):
            return None
        checksum, length = zlib.crc32(chunk, checksum), length - len(chunk)
    return checksum
