"""Sending a MemFlywheel folder to a server, as an uncompressed tar file."""

import tarfile
from pathlib import Path
from typing import IO

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.portability.contents import walk
from afterturn.pipeline.portability.memflywheel import NOT_FOLLOWED, is_internal, require_memflywheel


def pack_folder(root: Path, stream: IO[bytes]) -> list[str]:
    """Pack the files that an import reads. Returns those that had to be left out, each with the cause."""
    require_memflywheel(root)  # A folder that was named by mistake must not leave this machine.
    left_out = []
    with tarfile.open(fileobj=stream, mode="w", dereference=True) as tar:
        for path, is_plain in sorted(walk(root, is_internal)):
            if not is_plain:
                left_out.append(f"{path}: {NOT_FOLLOWED}")
                continue
            try:
                tar.add(root / path, path)
            except PermissionError as error:
                left_out.append(f"{path}: {error.strerror}")
    return left_out


def unpack_folder(packed: Path, root: Path) -> None:
    try:
        with tarfile.open(packed, "r:") as tar:
            root.mkdir()
            tar.extractall(root, filter=_plain_files)
    except (tarfile.TarError, ValueError, FileExistsError, IsADirectoryError, NotADirectoryError):
        raise InvalidInput("a folder must be sent as an uncompressed tar of its regular files") from None


def _plain_files(member: tarfile.TarInfo, root: str) -> tarfile.TarInfo | None:
    if member.issparse() or not (member.isreg() or member.isdir()):
        raise tarfile.SpecialFileError(member)
    return tarfile.data_filter(member, root)
