"""An export as tar.gz: `manifest.json`, the files under `store/`, then `seal.json`."""

import gzip
import json
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.portability import Manifest, Seal
from afterturn.pipeline.portability.contents import PIECE_BYTES, File, Part, damaged, foreign, read_manifest

MAGIC = b"\x1f"


def write(parts: Iterable[Part], stream: IO[bytes]) -> None:
    with gzip.GzipFile("", "wb", 6, stream) as packed:

        def add(name: str, size: int, pieces: Iterable[bytes], executable: bool = False) -> None:
            # Not `TarFile.addfile`, which keeps every member in memory.
            member = tarfile.TarInfo(name)
            member.size, member.mode, member.mtime = size, 0o700 if executable else 0o600, at
            packed.write(member.tobuf())
            packed.writelines(pieces)
            packed.write(bytes(-size % tarfile.BLOCKSIZE))

        at = 0
        for part in parts:
            if isinstance(part, File):
                add(f"store/{part.path}", part.size, part.pieces, part.executable)
                continue
            name, data = "seal.json", part.model_dump_json().encode()
            if isinstance(part, Manifest):
                name, at = "manifest.json", int(part.at.timestamp())
            add(name, len(data), [data])
        packed.write(bytes(2 * tarfile.BLOCKSIZE))


def read(stream: IO[bytes]) -> Iterator[Part]:
    with _unpacking(), gzip.GzipFile("", "rb", fileobj=stream) as packed:
        with tarfile.open(fileobj=packed, mode="r|") as tar:
            while member := tar.next():
                vars(tar)["members"].clear()  # It would keep every header, and has no switch before 3.13.
                if not member.isreg() or member.issparse():
                    if member.offset == 0:
                        raise foreign()
                    raise InvalidInput(f"the export holds a link or special file: {member.name[:200]!r}")
                pieces = _pieces(tar, member)
                if member.offset == 0 or member.name == "manifest.json":
                    if member.name != "manifest.json":
                        raise foreign()
                    yield read_manifest(json.loads(next(pieces, b"")))
                elif member.name == "seal.json":
                    yield Seal.model_validate_json(next(pieces, b""))
                elif member.name.startswith("store/"):
                    yield File(member.name.removeprefix("store/"), bool(member.mode & 0o100), pieces)
                else:
                    raise InvalidInput(f"a path in the export leaves the store: {member.name[:200]!r}")
        while packed.read(PIECE_BYTES):  # gzip checks its sum at the very end.
            pass


def _pieces(tar: tarfile.TarFile, member: tarfile.TarInfo) -> Iterator[bytes]:
    file = tar.extractfile(member)
    with _unpacking():
        while file and (piece := file.read(min(PIECE_BYTES, member.size))):
            yield piece


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except InvalidInput:
        raise
    except EOFError:
        raise damaged("it is cut short") from None
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, ValueError, RecursionError):
        raise damaged("it is not a whole tar.gz file") from None
