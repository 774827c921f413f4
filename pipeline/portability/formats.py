"""An export's parts, from either format, gzipped or not: browsers unpack downloads, and people pack them."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from afterturn.pipeline.portability import archive, lines
from afterturn.pipeline.portability.contents import Part, damaged

WRITERS = {"archive": archive.write, "jsonl": lines.write}


def read_parts(stream: IO[bytes]) -> Iterator[Part]:
    buffered = io.BufferedReader(_Borrowed(stream.read))
    if buffered.peek(1).startswith(b"\x1f"):
        buffered = io.BufferedReader(_Borrowed(gzip.GzipFile("", "rb", fileobj=buffered).read))
    return (archive.read if archive.is_tar(buffered.peek(512)) else lines.read)(buffered)


class _Borrowed(io.RawIOBase):
    """A stream that the readers around it must not close."""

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
