"""The record of which host folders hold copies of skills, and whose. Standard library only, since hooks use it."""

import os
from collections import namedtuple

from afterturn.pipeline.home.disk import read_file, replace_file
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.home.paths import make_folder
from afterturn.pipeline.store.skills import copies, git_excludes

SEVERAL_USERS = "several"

Registration = namedtuple(
    "Registration", "store folder reader host within git server", defaults=("", "", "", "", "")
)
"""`reader` is what `reader_of` gives. `within` is a folder that must still exist, such as a repository, and
`git` is its Git folder. `server` identifies a remote server and token. It is empty for a local store.

One with no `host` was made by a release that copied the skills of all repositories to one folder.
"""


def reader_of(folder: str, user: str | None, several_users: bool = False) -> str:
    """Whom a folder is for. A hash and not the name, since the registration remains after its user is erased.

    `several_users` says that its host may serve many: it then holds only shared skills, once the store has a user.
    """
    return SEVERAL_USERS if several_users else digest(folder, user) if user else ""


def owner_of(home: str, registration: Registration) -> str:
    """What the marker of each of its copies says."""
    return digest(home, registration.store)


def register(home: str, wanted: Registration) -> None:
    """Record a folder. It holds one store's skills for one reader, so any others are removed from it first."""
    known = registered(home)
    for other in known:
        is_replaced = other.folder == wanted.folder and other._replace(host=wanted.host) != wanted
        if is_replaced or not other.host or not os.path.isdir(other.within or "/"):
            remove(home, other)
    if wanted not in known:
        make_folder(home, "mirrors")
        # No path holds a NUL.
        replace_file(_path(home, wanted), os.fsencode("\0".join(wanted[1:])), durable=False)


def remove(home: str, registration: Registration) -> list[str]:
    """Remove its copies, and then the registration. Returns the copies' paths."""
    folder, owner = registration.folder, owner_of(home, registration)
    before = copies.held(folder, owner)
    copies.keep_only(folder, owner, set())
    hide_from_git(home, registration)
    try:  # noqa: SIM105 (`contextlib` is slow to import)
        os.unlink(_path(home, registration))
    except FileNotFoundError:
        pass  # Another hook was first.
    return [os.path.join(folder, name) for name in sorted(before.keys() - copies.held(folder, owner).keys())]


def hide_from_git(home: str, registration: Registration) -> None:
    """Call this after the folder's copies changed."""
    if os.path.isdir(registration.git):
        names = list(copies.held(registration.folder, owner_of(home, registration)))
        git_excludes.exclude(registration.git, registration.within, registration.folder, names)


def registered(home: str) -> list[Registration]:
    parent = os.path.join(home, "mirrors")
    names = [name for name in os.listdir(parent) if name[0] != "."] if os.path.isdir(parent) else []
    recorded = {name: os.fsdecode(read_file(os.path.join(parent, name)) or b"") for name in names}
    return [
        Registration(name.rpartition(".")[0], *text.split("\0")) for name, text in recorded.items() if text
    ]


def _path(home: str, registration: Registration) -> str:
    return os.path.join(home, "mirrors", f"{registration.store}.{digest(registration.folder, length=12)}")
