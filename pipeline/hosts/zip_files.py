"""The JSON files in a zip, as chat products send their exports. They are read as streams, never unpacked."""

import io
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import IO, cast

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.limits import EVENT_BYTES
from afterturn.pipeline.events.file_kinds import HEAD_BYTES

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)
"""What reading a damaged zip raises."""

_MOST_FILES = 10_000
_MOST_EXPANSION = 500
"""Conversations shrink 5 to 20 times. A file that is made to exhaust its reader shrinks about 1,000 times."""
_ENCRYPTED = 0x1


def json_members(archive: zipfile.ZipFile, size: int) -> list[zipfile.ZipInfo]:
    """The zip's JSON files, checked against the limits before any is read. `size` is the zip's own."""
    members = sorted(filter(_is_json, archive.infolist()), key=lambda member: member.filename)
    if len(members) > _MOST_FILES:
        raise LimitExceeded(f"the zip is past the limit of {_MOST_FILES:,} JSON files; unpack it")
    # `zipfile` never returns more than a member's stated size, so a false one gains nothing.
    if sum(member.file_size for member in members) > max(EVENT_BYTES, _MOST_EXPANSION * size):
        raise LimitExceeded(f"the zip unpacks to more than the limit of {_MOST_EXPANSION} times its size")
    for member in members:
        # The other methods are decompressed with no bound on memory.
        if member.flag_bits & _ENCRYPTED or member.compress_type not in (
            zipfile.ZIP_STORED,
            zipfile.ZIP_DEFLATED,
        ):
            raise InvalidInput("the zip has a password, or a compression other than deflate; unpack it")
    return members


def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> io.BufferedReader:
    return buffered(archive.open(member))


def buffered(stream: IO[bytes]) -> io.BufferedReader:
    """A stream whose `peek` shows enough to tell what kind of file it is."""
    return io.BufferedReader(cast(io.RawIOBase, stream), HEAD_BYTES)


def _is_json(member: zipfile.ZipInfo) -> bool:
    path = PurePosixPath(member.filename)
    # macOS adds a hidden twin of each file.
    return path.suffix.lower() in JSON_SUFFIXES and not any(part.startswith(".") for part in path.parts)
