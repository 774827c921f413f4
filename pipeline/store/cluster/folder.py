"""The files of a node's cache of one store. Whoever changes them holds the cache's lock.

Nothing is fsynced. The position is written last and every write can be repeated, so a killed process does no
harm. A power cut might, so the position names the boot in which it was written, and is void in any other.
"""

import os
import shutil
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from afterturn.pipeline.home.disk import read_file, replace_file, write_file
from afterturn.pipeline.home.ids import random_id
from afterturn.pipeline.store.cluster.rows import Piece, State
from afterturn.pipeline.store.layout import Layout

_PURPOSES = ("filling", "dropped")


@cache
def _boot() -> str:
    return (read_file("/proc/sys/kernel/random/boot_id") or b"unknown").decode().strip()


def read_position(layout: Layout) -> tuple[State, int] | None:
    """The state that the folder has reached, and its journal's length then. None if it is no valid cache."""
    match (read_file(layout.cached) or b"").decode(errors="replace").split():
        case [boot, generation, version, head, head_hash, length] if boot == _boot():
            return State(generation, int(version), int(head), head_hash), int(length)
    return None


def write_position(layout: Layout, state: State, journal_bytes: int) -> None:
    replace_file(layout.cached, " ".join(map(str, (_boot(), *state, journal_bytes))).encode(), durable=False)


def is_of_generation(layout: Layout, generation: str | None) -> bool:
    position = read_position(layout)
    return position is not None and position[0].generation == generation


def write_pieces(layout: Layout, pieces: Iterable[Piece]) -> None:
    for path, start, data in pieces:
        if data is not None and path.startswith("sources/"):
            (layout.root / "sources").mkdir(0o700, exist_ok=True)
            write_at(layout.root / path, start, [data])
        else:
            write_whole(layout, path, data)


def write_whole(layout: Layout, path: str, data: bytes | None) -> None:
    target = layout.root / path
    if data is None:
        target.unlink(missing_ok=True)
        return
    os.makedirs(target.parent, 0o700, exist_ok=True)
    draft = f"{layout.private}/.draft-{random_id()}"
    write_file(draft, data, durable=False)
    if not path.startswith("sources/"):
        os.chmod(draft, 0o400)  # So that an editor says that this is only a copy.
    os.replace(draft, target)


def write_at(path: Path, offset: int, parts: Iterable[bytes]) -> int:
    """Returns the offset after the parts."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        file.seek(offset)
        file.writelines(parts)
        return file.tell()


def beside(layout: Layout, purpose: str) -> Path:
    """A hidden folder next to the store's. Its name is fixed, so the next use clears what a killed process left."""
    return layout.root.with_name(f".{purpose}-{layout.root.name}")


def store_of(folder_name: str) -> str | None:
    """The store to which an entry of `stores/` belongs, if any."""
    if not folder_name.startswith("."):
        return folder_name
    purpose, _, store = folder_name[1:].partition("-")
    return store if purpose in _PURPOSES else None


def leftovers(layout: Layout) -> list[Path]:
    """The folders of a fill or a removal that is under way, or whose process was killed."""
    return [path for purpose in _PURPOSES if (path := beside(layout, purpose)).exists()]


def remove_leftovers(layout: Layout) -> None:
    for path in leftovers(layout):
        shutil.rmtree(path)


def start_anew(layout: Layout) -> Layout:
    """An empty folder to fill, which `put_in_place` then makes the store's."""
    new = Layout(beside(layout, "filling"))
    shutil.rmtree(new.root, ignore_errors=True)
    for folder in (new.root, new.private, new.staging):
        os.makedirs(folder, 0o700, exist_ok=True)
    return new


def put_in_place(layout: Layout, new: Layout) -> None:
    """Whoever has the old index open is left with a file that has no name, and opens the new one."""
    old = _move_away(layout)
    new.root.rename(layout.root)
    shutil.rmtree(old, ignore_errors=True)


def remove(layout: Layout) -> None:
    for folder in (_move_away(layout), beside(layout, "filling")):
        shutil.rmtree(folder, ignore_errors=True)


def _move_away(layout: Layout) -> Path:
    old = beside(layout, "dropped")
    shutil.rmtree(old, ignore_errors=True)
    if layout.root.exists():
        layout.root.rename(old)
    return old
