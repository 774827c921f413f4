"""An export as tar.gz: `manifest.json`, the files under `store/`, then `seal.json`."""

import gzip
import json
import tarfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, cast

from afterturn.contracts.base import Contract
from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.portability import Manifest, Seal
from afterturn.pipeline.portability.contents import (
    CHUNK_BYTES,
    ExportedFile,
    ExportPart,
    damaged,
    not_an_export,
    read_manifest,
)

_HEADER_BYTES = 32 << 10
"""How much may be read between two files' contents. Real headers are far smaller."""


def is_tar(opening: bytes) -> bool:
    return opening[257:262] == b"ustar" and b"\0" in opening


def write(parts: Iterable[ExportPart], stream: IO[bytes]) -> None:
    with packing(stream) as packer:
        for part in parts:
            if isinstance(part, ExportedFile):
                packer.add(f"store/{part.path}", part.size, part.chunks, part.executable)
            else:
                packer.add_json("manifest.json" if isinstance(part, Manifest) else "seal.json", part)


class Packer:
    """Adds files to a tar stream. `TarFile.addfile` would keep every member in memory."""

    def __init__(self, stream: gzip.GzipFile) -> None:
        self._stream = stream
        self._at = int(time.time())

    def add(self, name: str, size: int, chunks: Iterable[bytes], executable: bool = False) -> None:
        member = tarfile.TarInfo(name)
        member.size, member.mode, member.mtime = size, 0o700 if executable else 0o600, self._at
        self._stream.write(member.tobuf())
        self._stream.writelines(chunks)
        self._stream.write(bytes(-size % tarfile.BLOCKSIZE))

    def add_json(self, name: str, content: Contract) -> None:
        data = content.model_dump_json().encode()
        self.add(name, len(data), [data])


@contextmanager
def packing(stream: IO[bytes]) -> Iterator[Packer]:
    """Write a tar.gz file to the stream, which is left open."""
    with gzip.GzipFile("", "wb", 6, stream) as packed:
        yield Packer(packed)
        packed.write(bytes(2 * tarfile.BLOCKSIZE))


class _LimitedReader:
    """Limits how much `tarfile` reads, since it loads a long name or extended header of any claimed size."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.left = _HEADER_BYTES

    def read(self, size: int) -> bytes:
        if self.left < 0:
            raise damaged("it holds far more than its files")
        data = self._stream.read(size)
        self.left -= len(data)
        return data


def read(stream: IO[bytes]) -> Iterator[ExportPart]:
    """Read an export from an uncompressed tar stream."""
    for member, chunks in members(stream):
        with _unpacking():
            part = _part(member, chunks)
        yield part


def members(stream: IO[bytes]) -> Iterator[tuple[tarfile.TarInfo, Iterator[bytes]]]:
    """Each member of an uncompressed tar stream, with its content, which must be read before the next."""
    limited = _LimitedReader(stream)
    with _unpacking(), tarfile.open(fileobj=cast(IO[bytes], limited), mode="r|") as tar:
        while member := tar.next():
            vars(tar)["members"].clear()  # It would keep every header, and has no switch before 3.13.
            tar.pax_headers = {}
            limited.left = member.size + _HEADER_BYTES
            yield member, _chunks(tar, member)
            limited.left = _HEADER_BYTES
    limited.left = CHUNK_BYTES
    while limited.read(CHUNK_BYTES):  # gzip checks its sum at the very end.
        pass


def _part(member: tarfile.TarInfo, chunks: Iterator[bytes]) -> ExportPart:
    if member.offset == 0 and member.name != "manifest.json":
        raise not_an_export()
    if not member.isreg() or member.issparse():
        raise InvalidInput(f"the export holds a link or special file: {member.name[:200]!r}")
    if member.name.startswith("store/"):
        return ExportedFile(
            member.name.removeprefix("store/"), bool(member.mode & 0o100), chunks, member.size
        )
    if member.name == "manifest.json":
        return read_manifest(json.loads(next(chunks, b"")))
    if member.name == "seal.json":
        return Seal.model_validate_json(next(chunks, b""))
    raise InvalidInput(f"a path in the export leaves the store: {member.name[:200]!r}")


def _chunks(tar: tarfile.TarFile, member: tarfile.TarInfo) -> Iterator[bytes]:
    file = tar.extractfile(member)
    with _unpacking():
        while file and (chunk := file.read(min(CHUNK_BYTES, member.size))):
            yield chunk


@contextmanager
def _unpacking() -> Iterator[None]:
    """Report errors of `tarfile` as a damaged export."""
    try:
        yield
    except InvalidInput:
        raise
    except (tarfile.TarError, ValueError, RecursionError):
        raise damaged("it is not a whole tar.gz file") from None
