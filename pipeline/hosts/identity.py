"""Chooses the store for a working folder. Standard library only; it reads Git's files and never runs Git."""

import os

from afterturn.pipeline.home.disk import AnyPath
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.home.paths import setting, store_name


def store_for(home: AnyPath, folder: str | None) -> str:
    """`AFTERTURN_STORE`; else the repository's own, the same in its subfolders and worktrees; else `default`."""
    if chosen := setting(os.fspath(home), "store"):
        return store_name(chosen)
    if (repository := repository_of(folder)) is None:
        return "default"
    git = git_folder(repository)
    # By its origin where it has one, so that clones on other machines share a server's store.
    identity = _origin(git) or git.removesuffix("/.git")
    name = identity.rpartition("/")[2].removesuffix(".git").lower()
    readable = "".join(c if c.isascii() and (c.isalnum() or c in "_-") else "-" for c in name).strip("-")
    return f"{readable[:60] or 'repository'}-{digest(identity, length=8)}"


def repository_of(folder: str | None) -> str | None:
    """The top folder of the repository or worktree that holds this one."""
    if not (folder and os.path.isabs(folder)):
        return None
    folder = os.path.realpath(folder)
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return folder


def git_folder(folder: str) -> str:
    """Given a top folder. All of a repository's worktrees have the same."""
    if os.path.isfile(git := os.path.join(folder, ".git")):  # A worktree or a submodule.
        git = os.path.join(folder, _text(git).removeprefix("gitdir:").strip())
    return os.path.realpath(os.path.join(git, _text(os.path.join(git, "commondir")).strip()))


def _origin(git: str) -> str | None:
    section = ""
    for line in _text(os.path.join(git, "config")).splitlines():
        key, _, value = (part.strip() for part in line.partition("="))
        section = key if key.startswith("[") else section
        if section == '[remote "origin"]' and key.lower() == "url":
            # One spelling for SSH and HTTPS, without any password.
            address = value.strip('"').rpartition("://")[2].rpartition("@")[2]
            return address.replace(":", "/").rstrip("/").removesuffix(".git").lower()
    return None


def _text(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
