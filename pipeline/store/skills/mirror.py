"""Keep a store's published skills in hosts' skill folders. Standard library only, since hooks use it.

A host's folder gets only the skills that its user may read.
"""

import json
import os
from contextlib import closing
from functools import cached_property
from typing import Any

from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.store.skills import copies, registrations, serving
from afterturn.pipeline.store.skills.registrations import SEVERAL_USERS, Registration, reader_of


def mirror(home: str, registration: Registration) -> None:
    """Bring the copies up to date, and register the folder so that `refresh` updates it later."""
    registrations.register(home, registration)
    _update(home, registration)


def refresh(home: str, store: str) -> None:
    """Update every registered folder after a store's skills changed. One that fails is left to its next hook."""
    for one in _local(home, store):
        try:
            _update(home, one)
        except OSError:
            continue


def withhold(home: str, store: str) -> None:
    """Remove a store's copies, which may hold what was erased, until the next `refresh`."""
    for one in _local(home, store):
        copies.keep_only(one.folder, registrations.owner_of(home, one), set())
        registrations.hide_from_git(home, one)


def mirrored_stores(home: str) -> set[str]:
    return {one.store for one in _local(home)}


def copies_held(home: str, store: str) -> dict[Registration, dict[str, str]]:
    """For each of a store's folders, the names and digests of its copies."""
    return {one: copies.held(one.folder, registrations.owner_of(home, one)) for one in _local(home, store)}


def withdraw(home: str, host: str) -> list[str]:
    """Remove every copy that was made for a host. Returns their paths."""
    made = [one for one in registrations.registered(home) if one.host in (host, "")]
    return [path for one in made for path in registrations.remove(home, one)]


def served(home: str, store: str, user: str | None, several_users: bool) -> dict[str, copies.Files]:
    """By name, the skills that `mirror` would copy, for a host on another machine."""
    return _PublishedSkills(home, store, "", reader_of("", user, several_users)).files()


def _local(home: str, store: str | None = None) -> list[Registration]:
    """The folders that are filled from this home's stores, and whose projects still exist."""
    return [
        one
        for one in registrations.registered(home)
        if store in (None, one.store) and not one.server and os.path.isdir(one.within or "/")
    ]


def _update(home: str, registration: Registration) -> None:
    skills = _PublishedSkills(home, registration.store, registration.folder, registration.reader).files()
    owner = registrations.owner_of(home, registration)
    copies.keep_only(registration.folder, owner, set(skills))
    copies.put(registration.folder, owner, skills)
    registrations.hide_from_git(home, registration)


class _PublishedSkills:
    """Reads a store's skills straight from its files, because importing `Store` is too slow for a hook."""

    def __init__(self, home: str, store: str, folder: str, reader: str) -> None:
        self._root = os.path.join(home, "stores", store)
        self._folder = folder
        self._reader = reader

    def files(self) -> dict[str, copies.Files]:
        found = {name: copies.files_in(folder) for name, folder in self._folders().items()}
        return {name: files for name, files in found.items() if "SKILL.md" in files}

    def _folders(self) -> dict[str, str]:
        """By name, where to copy each of the reader's skills from."""
        found = {}
        for name in serving.folder_names(os.path.join(self._root, serving.PUBLISHED)):
            published = os.path.join(self._root, serving.published_folder(name))
            if self._is_team:
                found[name] = published
            elif (text := copies.files_in(published).get("SKILL.md")) and (
                served := serving.served(self._root, name, text, self._sees, self._derive)
            ):
                found[name] = os.path.join(self._root, served[0])
        return found

    def _sees(self, owner: dict[str, Any]) -> bool:
        if owner.get("shared") or owner.get("unattributed"):
            return bool(owner.get("shared"))
        if owner.get("user"):
            return self._reader == reader_of(self._folder, owner["user"])
        return not self._reader or (self._reader == SEVERAL_USERS and not self._has_users)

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
