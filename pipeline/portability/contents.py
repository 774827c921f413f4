"""Which files of a store are exported, and the checksum that shows an export to be complete."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.portability import EXPORT_VERSION, Manifest, Seal
from afterturn.pipeline.events.file_kinds import IMPORT_READS

CHUNK_BYTES = 4 << 20
"""Files are streamed in chunks of this size, which bounds memory use."""

_TRANSIENT = ("swept", "lock", "staging", "shadow", "erasing", "pending.json", "cached")


@dataclass(frozen=True)
class ExportedFile:
    path: str
    executable: bool
    chunks: Iterable[bytes]
    """To be read once, before the next file."""
    size: int = 0
    """0 where it is not known beforehand."""


ExportPart = Manifest | ExportedFile | Seal


def is_excluded(path: str) -> bool:
    """Whether the file is derived or temporary. Every other file of a store is exported."""
    parts = path.lower().split("/")
    if ".git" in parts or parts[-1].startswith(".draft-"):
        return True
    private = parts[1] if parts[0] == ".afterturn" and len(parts) > 1 else ""
    return private in _TRANSIENT or private.startswith(("index", "vectors", "journal.damaged"))


def is_inside_store(path: str) -> bool:
    return "\0" not in path and not {"", ".", ".."}.intersection(path.split("/"))


def is_storable(path: str) -> bool:
    """A database holds only names that are UTF-8."""
    return path.encode(errors="ignore").decode() == path


def walk(root: Path, skip: Callable[[str], bool], under: str = "") -> Iterator[tuple[str, bool]]:
    """Yield each path that is not a folder, and whether it is a regular file. Links are not followed."""
    with os.scandir(root / under) as entries:
        for entry in entries:
            if skip(path := under + entry.name):
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from walk(root, skip, f"{path}/")
            else:
                yield path, entry.is_file(follow_symlinks=False)


def damaged(cause: str) -> InvalidInput:
    return InvalidInput(f"the export is damaged: {cause}. Nothing was imported; copy or export it again")


def not_an_export() -> InvalidInput:
    return InvalidInput(
        "this is not an afterturn export as it was written: it does not open with its manifest. "
        f"{IMPORT_READS}. For conversations, use `ingest`"
    )


def read_manifest(fields: object) -> Manifest:
    """Parse a manifest. The version is checked first, since a newer manifest may have other fields."""
    if not isinstance(fields, dict) or not isinstance(version := fields.get("afterturn_export"), int):
        raise not_an_export()
    if version > EXPORT_VERSION:
        raise InvalidInput(
            f"the export has format {version}, and this afterturn reads {EXPORT_VERSION}; upgrade afterturn"
        )
    try:
        return Manifest.model_validate(fields)
    except ValidationError:
        raise damaged("its manifest is incomplete") from None


class Checksum:
    """The count, total size and hash of the files that pass through `counting`."""

    def __init__(self) -> None:
        self._files = self._size = 0
        self._hash = hashlib.sha256()

    def counting(self, path: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
        content = hashlib.sha256()
        for chunk in chunks:
            content.update(chunk)
            self._size += len(chunk)
            yield chunk
        self._files += 1
        self._hash.update(os.fsencode(path) + b"\0" + content.digest())

    def seal(self) -> Seal:
        return Seal(files=self._files, size=self._size, sha256=self._hash.hexdigest())
