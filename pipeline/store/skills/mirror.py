"""Copy a store's published skills to a host's skill folder. Standard library only, since hooks use it.

Each copy holds a marker file that names its store. Folders without it, and copies that the user has edited, are
never touched. A host's folder gets only the skills that its user may read.
"""

import json
import os
from contextlib import closing
from functools import cached_property
from typing import Any

from afterturn.contracts.limits import SKILL_BYTES
from afterturn.pipeline.home.disk import read_file, replace_file
from afterturn.pipeline.home.ids import digest, random_id
from afterturn.pipeline.home.paths import make_folder
from afterturn.pipeline.store.skills import serving

_MARKER_FILE = ".afterturn-mirror"
_SEVERAL_USERS = "several"


def mirror(home: str, store: str, folder: str, user: str | None = None, several_users: bool = False) -> None:
    """Bring the copies up to date, and register the folder so that `refresh` updates it later.

    `user` is the one person whom the folder is for. `several_users` says that its host may serve many: it
    then holds only shared skills, as soon as the store has any user.
    """
    reader = _SEVERAL_USERS if several_users else _user_key(folder, user) if user else ""
    registration = os.path.join(make_folder(home, "mirrors"), f"{store}.{digest(folder, length=12)}")
    recorded = os.fsencode(f"{folder}\0{reader}")  # No path holds a NUL.
    if read_file(registration) != recorded:
        replace_file(registration, recorded, durable=False)
    _copy(home, store, folder, _PublishedSkills(home, store, folder, reader).folders())


def refresh(home: str, store: str) -> None:
    """Update every registered folder after a store's skills changed. One that fails is left to its next hook."""
    for of, folder, reader, _ in _registrations(home):
        if of == store:
            try:
                _copy(home, store, folder, _PublishedSkills(home, store, folder, reader).folders())
            except OSError:
                continue


def withdraw(home: str, folder: str) -> list[str]:
    """Remove every copy from a host's folder. Returns their paths."""
    before = serving.folder_names(folder)
    for store, recorded, _, registration in _registrations(home):
        if recorded == folder:
            _copy(home, store, folder, {})
            os.unlink(registration)
    return [os.path.join(folder, name) for name in before if name not in serving.folder_names(folder)]


class _PublishedSkills:
    """Reads a store's skills straight from its files, because importing `Store` is too slow for a hook."""

    def __init__(self, home: str, store: str, folder: str, reader: str) -> None:
        self._root = os.path.join(home, "stores", store)
        self._folder = folder
        self._reader = reader

    def folders(self) -> dict[str, str]:
        """By name, where to copy each of the reader's skills from."""
        found = {}
        for name in serving.folder_names(os.path.join(self._root, serving.PUBLISHED)):
            published = os.path.join(self._root, serving.published_folder(name))
            if self._is_team:
                found[name] = published
            elif (text := _files(published).get("SKILL.md")) and (
                served := serving.served(self._root, name, text, self._sees, self._derive)
            ):
                found[name] = os.path.join(self._root, served[0])
        return found

    def _sees(self, owner: dict[str, Any]) -> bool:
        if owner.get("shared") or owner.get("unattributed"):
            return bool(owner.get("shared"))
        if owner.get("user"):
            return self._reader == _user_key(self._folder, owner["user"])
        return not self._reader or (self._reader == _SEVERAL_USERS and not self._has_users)

    def _derive(self, version: dict[str, Any]) -> dict[str, Any]:
        """The owner of a version that records none. Unclear cases are withheld until a worker has recorded theirs."""
        if version["author"] == serving.PERSON and (version.get("trials") or not version.get("parent")):
            return {"shared": True}
        return {"unattributed": self._has_users}

    @cached_property
    def _is_team(self) -> bool:
        try:
            settings = json.loads(read_file(os.path.join(self._root, ".afterturn", "settings.json")) or b"{}")
            return bool(dict(settings).get("sharing") == "team")
        except (ValueError, TypeError):
            return False  # The next read of the store reports the damage.

    @cached_property
    def _has_users(self) -> bool:
        """Whether any message has a user. True if the index is unreadable, which withholds private skills."""
        import sqlite3
        from urllib.parse import quote

        index = quote(os.fsencode(os.path.join(self._root, ".afterturn", "index.sqlite")))
        try:
            with closing(sqlite3.connect(f"file:{index}?mode=ro", uri=True)) as connection:
                return bool(connection.execute("SELECT 1 FROM messages WHERE user NOT NULL").fetchone())
        except sqlite3.Error:
            return True


def _user_key(folder: str, user: str) -> str:
    """A hash and not the name, since the registration remains after its user is erased."""
    return digest(folder, user)


def _registrations(home: str) -> list[tuple[str, str, str, str]]:
    """The store, host folder and reader of each registration, and the path of its file."""
    parent = os.path.join(home, "mirrors")
    names = [name for name in os.listdir(parent) if name[0] != "."] if os.path.isdir(parent) else []
    found = []
    for name in names:
        path = os.path.join(parent, name)
        folder, _, reader = os.fsdecode(read_file(path) or b"").partition("\0")
        found.append((name.rpartition(".")[0], folder, reader, path))
    return found


def _copy(home: str, store: str, folder: str, sources: dict[str, str]) -> None:
    """Make the host's folder hold exactly `sources` of this store's skills."""
    owner = digest(home, store)
    for name in {*sources, *serving.folder_names(folder)}:
        target = os.path.join(folder, name)
        marked, _, copied = (
            (read_file(os.path.join(target, _MARKER_FILE)) or b"").decode(errors="replace").partition(" ")
        )
        if os.path.lexists(target) and (marked != owner or os.path.islink(target)):
            continue
        files = _files(sources[name]) if name in sources else {}
        files = files if "SKILL.md" in files else {}
        if _content(files) != copied and (not copied or _content(_files(target)) == copied):
            _replace(target, files and {**files, _MARKER_FILE: f"{owner} {_content(files)}".encode()})


def _replace(target: str, files: dict[str, bytes]) -> None:
    """Swap the folder in by renaming, so that a host never reads half a skill. No files removes it."""
    import shutil

    draft = os.path.join(os.path.dirname(target), f".afterturn-{random_id()}")
    for path, data in files.items():
        os.makedirs(os.path.dirname(os.path.join(draft, path)), exist_ok=True)
        with open(os.path.join(draft, path), "wb") as file:
            file.write(data)
    if os.path.isdir(target):
        os.rename(target, f"{draft}-old")
        shutil.rmtree(f"{draft}-old")
    if files:
        os.rename(draft, target)


def _content(files: dict[str, bytes]) -> str:
    return serving.files_digest(files) if files else ""


def _files(folder: str) -> dict[str, bytes]:
    paths = [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]
    found = {os.path.relpath(path, folder): path for path in paths if not os.path.islink(path)}
    found = {n: path for n, path in found.items() if "/." not in f"/{n}" and "__pycache__" not in n}
    if sum(map(os.path.getsize, found.values())) > SKILL_BYTES:
        return {}
    return {"SKILL.md" if n.lower() == "skill.md" else n: read_file(path) or b"" for n, path in found.items()}
