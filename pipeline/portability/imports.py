"""Creating a store from an export. The store appears complete and verified, or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO

from afterturn.contracts.errors import InvalidInput, LimitExceeded, StoreDamaged
from afterturn.contracts.portability import Imported, Manifest, Seal
from afterturn.pipeline.events.fields import user_name
from afterturn.pipeline.home.disk import sync, write_file, writing_to
from afterturn.pipeline.home.ids import content_hash
from afterturn.pipeline.operations.verify import verify
from afterturn.pipeline.portability.contents import (
    Checksum,
    ExportedFile,
    ExportPart,
    damaged,
    is_excluded,
    is_inside_store,
    is_storable,
    not_an_export,
    walk,
)
from afterturn.pipeline.portability.formats import peekable, read_parts
from afterturn.pipeline.portability.memflywheel import import_memflywheel
from afterturn.pipeline.portability.other_tools import import_from_other_tool
from afterturn.pipeline.portability.scratch import scratch_folder
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.edits import adopt_edits
from afterturn.pipeline.store.origin import Origin
from afterturn.pipeline.store.queries import integrity
from afterturn.pipeline.store.skills.edits import adopt_skill_edits
from afterturn.pipeline.store.skills.skill_store import published_names
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.stores import Stores

_EMPTY_STORE_FILES = (".gitignore", "MEMORY.md", ".afterturn-format", ".afterturn/format")
"""Files that even an empty store has."""


def import_store(
    stores: Stores,
    path_or_stream: str | os.PathLike[str] | IO[bytes],
    name: str | None = None,
    default: str | None = None,
    *,
    user: str | None = None,
) -> Imported:
    """Import an export, or another tool's file or folder.

    Without `name`, an export keeps its own; the rest go to `default`. `user` owns the instructions of a file, and
    those of mem0's memories that name no user.
    """
    user = user_name(user)

    def open_target() -> Store:
        if (chosen := default if name is None else name) is None:
            raise InvalidInput("name the store to import into")
        return stores.for_writing(chosen)

    def load(stream: IO[bytes], filename: str | None) -> Imported:
        buffered = peekable(stream)
        if imported := import_from_other_tool(buffered, filename, user, open_target):
            return imported
        return _import(stores, buffered, name, user)

    if not isinstance(path_or_stream, str | os.PathLike):
        return load(path_or_stream, None)
    check_path(path := Path(path_or_stream))
    if path.is_dir():
        _refuse_user(user)
        return import_memflywheel(open_target(), path)
    with path.open("rb") as stream:
        return load(stream, path.name)


def _refuse_user(user: str | None) -> None:
    if user is not None:
        raise InvalidInput("a user can be named only for mem0's memories, or a file of instructions")


def check_path(path: Path) -> None:
    if not path.exists():
        raise InvalidInput(f"there is no file or folder {path}")
    if (path / "manifest.json").exists() and (path / "store").is_dir():
        raise InvalidInput(f"{path} is an unpacked export; import the file that it came from")


def _import(stores: Stores, stream: IO[bytes], name: str | None, user: str | None) -> Imported:
    parts = read_parts(stream)
    if not isinstance(manifest := next(parts, None), Manifest):
        raise not_an_export()
    _refuse_user(user)
    target = stores.for_writing(manifest.store if name is None else name)
    _require_empty(target)
    with writing_to(stores.folder), scratch_folder(stores.folder, ".import-") as folder:
        built = Store(folder / "store")
        _unpack(parts, built.layout.root)
        with closing(built.index):
            result = _verify_import(built)
        if origin := target.layout.origin:
            _upload(built, target, origin)
        else:
            _move_in(built, target)
    return result.but(store=target.name)


def _move_in(built: Store, target: Store) -> None:
    for inner, _, files in os.walk(built.layout.root):
        for entry in (*files, "."):
            sync(os.path.join(inner, entry))
    # Replace the empty store under its lock. The new one keeps the lock file, since writers may wait on it.
    with target.writing():
        _require_empty(target)
        built.layout.lock.unlink()
        os.link(target.layout.lock, built.layout.lock)
        target.index.close()
        target.layout.root.rename(built.layout.root.with_name("empty"))
        built.layout.root.rename(target.layout.root)
        sync(target.layout.root.parent)


def _upload(built: Store, target: Store, origin: Origin) -> None:
    """A cluster takes no hand edits, so those in the export are committed first, or undone if they broke a file."""
    with closing(built.index):
        _undo_broken_edits(built)
        adopt_edits(built)
        adopt_skill_edits(built)
    paths = [path for path, _ in walk(built.layout.root, is_excluded)]
    if unfit := next((path for path in paths if not is_storable(path)), None):
        raise InvalidInput(f"the name {unfit!r} in the export is not UTF-8, so a database cannot hold it")
    with target.writing():
        _require_empty(target)
        origin.upload(built.layout.root, paths)
    target.update_index_unlocked(cues=True)


def _undo_broken_edits(store: Store) -> None:
    if not (broken := store.catalog.broken_files()):
        return
    committed = integrity.committed_hashes(store.catalog)
    for path in broken:
        (store.layout.root / path).unlink()
    for path, data in journal.past_versions(store.layout):
        if path in broken and content_hash(data) == committed.get(path):
            write_file(store.layout.root / path, data, durable=False)


def _require_empty(store: Store) -> None:
    root = store.layout.root
    found = walk(root, lambda path: is_excluded(path) and path != ".git") if store.exists() else ()
    if any(path not in _EMPTY_STORE_FILES and (root / path).lstat().st_size for path, _ in found):
        raise InvalidInput(f"store {store.name} exists and is not empty; choose another name with --store")


def _unpack(parts: Iterator[ExportPart], root: Path) -> None:
    checksum = Checksum()
    for part in parts:
        if not isinstance(part, ExportedFile):
            break
        _write(root, part, checksum)
    else:
        raise damaged("it is cut short")
    if not isinstance(part, Seal) or next(parts, None):
        raise damaged("it goes on after its end")
    if part != checksum.seal():
        raise damaged("its files do not match its hash")


def _write(root: Path, file: ExportedFile, checksum: Checksum) -> None:
    shown = repr(file.path[:200])
    if not is_inside_store(file.path):
        raise InvalidInput(f"a path in the export leaves the store: {shown}")
    if is_excluded(file.path):
        raise damaged(f"it holds {shown}, which no export has")
    if file.size > shutil.disk_usage(root.parent).free:
        raise LimitExceeded(f"{shown} in the export has {file.size:,} bytes, more than the disk has free")
    mode = 0o700 if file.executable else 0o600
    try:
        for parent in reversed(Path(file.path).parents):
            (root / parent).mkdir(0o700, exist_ok=True)
        descriptor = os.open(root / file.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    except UnicodeEncodeError:
        raise damaged(f"{shown} is no file name") from None
    except OSError as error:
        if error.errno in (errno.EEXIST, errno.ENOTDIR, errno.ENAMETOOLONG):
            raise damaged(f"{shown} cannot be made: {error.strerror}") from None
        raise
    with open(descriptor, "wb") as written:
        written.writelines(checksum.counting(file.path, file.chunks))


def _verify_import(store: Store) -> Imported:
    layout = store.layout
    if not layout.format.is_file():
        raise damaged("it holds no store")
    try:
        layout.prepare()
        for folder in (layout.history, layout.staging):
            folder.mkdir(0o700, exist_ok=True)
        # Indexing and undo follow the paths in history, so these too must stay inside.
        for entry, _ in journal.entries(layout):
            if record := journal.record(layout, entry.number):
                paths = [change.path for change in record.changes] + [added.path for added in record.appends]
                if not all(is_inside_store(path) and not is_excluded(path) for path in paths):
                    raise InvalidInput(f"a path in the history of commit {entry.number} leaves the store")
    except StoreDamaged as error:
        raise InvalidInput(f"in the export, {str(error).replace(f'{layout.root}/', '')}") from None
    result = verify(store)
    # A memory file that a hand edit broke is reported, and does not fail the import.
    broken = [f"{path}: {fault}" for path, fault in store.catalog.broken_files().items()]
    if damage := [line for line in result.damage if line not in broken]:
        raise InvalidInput(f"the exported store fails `verify`: {damage[0]}. Nothing was imported")
    skills = len(published_names(layout))
    return Imported(
        store="", memories=result.memories, messages=result.messages, skills=skills, unreadable=broken
    )
