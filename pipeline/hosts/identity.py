"""Chooses the store for a working folder. Standard library only; it reads Git's files and never runs Git."""

import os

from afterturn.pipeline.home.disk import AnyPath
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.home.paths import setting, store_name


def store_for(home: AnyPath, folder: str | None) -> str:
    """`AFTERTURN_STORE`; else the repository's own, the same in its subfolders and worktrees; else `default`."""
    if chosen := setting(os.fspath(home), "store"):
        return store_name(chosen)
    git = _git_folder(os.path.realpath(folder)) if folder and os.path.isabs(folder) else None
    if git is None:
        return "default"
    # By its origin where it has one, so that clones on other machines share a server's store.
    identity = _origin(git) or git.removesuffix("/.git")
    name = identity.rpartition("/")[2].removesuffix(".git").lower()
    readable = "".join(c if c.isascii() and (c.isalnum() or c in "_-") else "-" for c in name).strip("-")
    return f"{readable[:60] or 'repository'}-{digest(identity, length=8)}"


def _git_folder(folder: str) -> str | None:
    while not os.path.exists(git := os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    if os.path.isfile(git):  # A worktree or a submodule.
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
