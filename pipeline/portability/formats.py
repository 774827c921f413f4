"""Reading an export in either format, gzipped or not: browsers unpack downloads, and people compress files."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from afterturn.pipeline.events.file_kinds import HEAD_BYTES
from afterturn.pipeline.portability import archive, lines
from afterturn.pipeline.portability.contents import ExportPart, damaged

WRITERS = {"archive": archive.write, "jsonl": lines.write}


def peekable(stream: IO[bytes]) -> io.BufferedReader:
    """A stream whose `peek` shows enough to tell what kind of file it is."""
    return io.BufferedReader(_UnclosedStream(stream.read), HEAD_BYTES)


def read_parts(stream: IO[bytes]) -> Iterator[ExportPart]:
    buffered = peekable(stream)
    # The first byte of gzip's magic number. Neither format can start with it.
    if buffered.peek(1).startswith(b"\x1f"):
        buffered = io.BufferedReader(_UnclosedStream(gzip.GzipFile("", "rb", fileobj=buffered).read))
    return (archive.read if archive.is_tar(buffered.peek(512)) else lines.read)(buffered)


class _UnclosedStream(io.RawIOBase):
    """Reads from the caller's stream without ever closing it, and reports gzip errors as a damaged export."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._read(len(buffer))
        except EOFError:
            raise damaged("it is cut short") from None
        except (gzip.BadGzipFile, zlib.error):
            raise damaged("it is not a whole gzip file") from None
        buffer[: len(data)] = data
        return len(data)
