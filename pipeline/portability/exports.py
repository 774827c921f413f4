"""Exporting a store as it was at one commit, while the workers keep running."""

import os
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import IO

from afterturn.contracts.errors import Conflict, InvalidInput, NotFound
from afterturn.contracts.portability import Exported, ExportFormat
from afterturn.pipeline.home.disk import sync, writing_to
from afterturn.pipeline.operations.erasure.target import given_name
from afterturn.pipeline.portability.formats import WRITERS
from afterturn.pipeline.portability.personal import single_user_store
from afterturn.pipeline.portability.snapshot import snapshot
from afterturn.pipeline.store.store import Store


def export_store(
    store: Store, stream: IO[bytes], format: ExportFormat = "archive", user: str | None = None
) -> Exported:
    """The whole store, or one user's part of it. The stream need not seek, and is left open."""
    if format not in WRITERS:
        raise InvalidInput("format must be archive or jsonl")
    if not store.exists():
        raise NotFound(f"there is no store named {store.name}")
    user = given_name(user, "user")
    with nullcontext(store) if user is None else single_user_store(store, user) as exported:
        try:
            with snapshot(exported) as taken:
                WRITERS[format](taken.parts(), stream)
        except FileNotFoundError:
            # An erasure clears staging, so that no link keeps what it erased.
            raise Conflict("something was erased during the export; export again") from None
    return Exported(
        **taken.manifest.model_dump(), **taken.checksum.seal().model_dump(), skipped=taken.skipped
    )


def export_to_file(store: Store, target: Path, format: ExportFormat, user: str | None = None) -> Exported:
    if target.resolve().is_relative_to(store.layout.root.resolve()):
        raise InvalidInput(f"{target} is inside the store; choose a place outside it")
    return write_new_file(target, lambda file: export_store(store, file, format, user))


def write_new_file(target: Path, export: Callable[[IO[bytes]], Exported]) -> Exported:
    """Export to a new file that only its owner may read. On failure the file is removed."""
    with writing_to(target.parent):
        try:
            descriptor = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        except FileExistsError:
            raise InvalidInput(f"{target} exists; choose another name, or remove it") from None
        except (FileNotFoundError, NotADirectoryError):
            raise InvalidInput(f"there is no folder {target.parent}") from None
        try:
            with open(descriptor, "wb") as file:
                result = export(file)
            sync(target)
        except BaseException:
            target.unlink()
            raise
    return result.but(path=str(target))


def format_of(path: str | os.PathLike[str]) -> ExportFormat:
    return "jsonl" if os.fspath(path).lower().endswith((".jsonl", ".ndjson")) else "archive"
