"""Copies of skills in a host's folder. Standard library only, since hooks use it.

Each copy holds a marker file that names its store. Folders without it, and copies that the user has edited, are
never touched.
"""

import os

from afterturn.contracts.limits import SKILL_BYTES
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.home.ids import random_id
from afterturn.pipeline.store.skills import serving

Files = dict[str, bytes]
"""A skill's files, by their path from its folder."""

_MARKER_FILE = ".afterturn-mirror"


def held(folder: str, owner: str) -> dict[str, str]:
    """By name, the digest that each of this owner's copies had when it was made."""
    found = {}
    for name in serving.folder_names(folder):
        marker = read_file(os.path.join(folder, name, _MARKER_FILE)) or b""
        marked, _, copied = marker.decode(errors="replace").partition(" ")
        if marked == owner and not os.path.islink(os.path.join(folder, name)):
            found[name] = copied
    return found


def put(folder: str, owner: str, skills: dict[str, Files]) -> None:
    """Make or update the copy of each skill. One with no files is removed."""
    copies = held(folder, owner)
    for name, files in skills.items():
        target, content = os.path.join(folder, name), serving.files_digest(files)
        if name in copies:
            is_due = content != copies[name] == serving.files_digest(files_in(target))
        else:
            is_due = bool(files) and not os.path.lexists(target)
        if is_due:
            marker = {_MARKER_FILE: f"{owner} {content}".encode()}
            _replace(target, files and {**files, **marker})


def keep_only(folder: str, owner: str, names: set[str]) -> None:
    put(folder, owner, {name: {} for name in held(folder, owner).keys() - names})


def files_in(folder: str) -> Files:
    """A skill's files, without links and hidden files. None of them if it is past the limit on size."""
    paths = [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]
    found = {os.path.relpath(path, folder): path for path in paths if not os.path.islink(path)}
    found = {n: path for n, path in found.items() if "/." not in f"/{n}" and "__pycache__" not in n}
    if sum(map(os.path.getsize, found.values())) > SKILL_BYTES:
        return {}
    return {"SKILL.md" if n.lower() == "skill.md" else n: read_file(path) or b"" for n, path in found.items()}


def _replace(target: str, files: Files) -> None:
    """Swap the folder in by renaming, so that a host never reads half a skill. No files removes it."""
    import shutil

    draft = os.path.join(os.path.dirname(target), f".afterturn-{random_id()}")
    try:
        for path, data in files.items():
            os.makedirs(os.path.dirname(os.path.join(draft, path)), exist_ok=True)
            with open(os.path.join(draft, path), "wb") as file:
                file.write(data)
        if os.path.isdir(target):
            os.rename(target, f"{draft}-old")
            shutil.rmtree(f"{draft}-old")
        if files:
            os.rename(draft, target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)  # Still there if a disk is full, or another hook was first.
