"""Which version of a published skill a reader is served. Standard library only, since hooks use it.

Each version has an owner, which here is the JSON form of `contracts.skills.Owner`.
"""

import json
import os
import re
from collections.abc import Callable
from typing import Any

from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.home.ids import content_hash, digest

Json = dict[str, Any]

PUBLISHED = "skills"
VERSIONS = ".afterturn/skills"
PERSON = "person"
"""The author of a version that was added or edited by hand."""
PRIVATE_MARK = "<!-- afterturn:private -->"
"""Marks a skill learned from one user, so that a copy of the store without its records serves it to no one."""

_HEAD_BYTES = 32_000
"""Room for the longest frontmatter that a skill may have, in any script."""
_HEAD = re.compile(r"\s*---[ \t]*\n(.*?)(?:^---[ \t]*$|\Z)", re.DOTALL | re.MULTILINE)
_METADATA = re.compile(r"^metadata[ \t]*:(.*(?:\n(?:[ \t].*)?)*)", re.IGNORECASE | re.MULTILINE)
_USER = r"""["']?user(?:_?id)?["']?[ \t]*:[ \t]*("[^"\n]*"|'[^'\n]*'|(?:(?![ \t]\#)[^\n,}])*)"""
_USER_AT_TOP = re.compile(f"^{_USER}", re.IGNORECASE | re.MULTILINE)
_USER_IN_METADATA = re.compile(rf"(?:^|[{{,])[ \t]*{_USER}", re.IGNORECASE | re.MULTILINE)
_LEARNED = re.compile(rb"<!-- afterturn:(?:written|learned) ")


def lineage_path(name: str) -> str:
    return f"{VERSIONS}/{name}/lineage.json"


def version_folder(name: str, number: int) -> str:
    """It ends in the skill's name, as the format demands."""
    return f"{VERSIONS}/{name}/{number}/{name}"


def published_folder(name: str) -> str:
    return f"{PUBLISHED}/{name}"


def folder_names(folder: str | os.PathLike[str]) -> list[str]:
    """The subfolders that are not hidden, sorted. Empty if there is no such folder."""
    try:
        return sorted(entry.name for entry in os.scandir(folder) if entry.is_dir() and entry.name[0] != ".")
    except (FileNotFoundError, NotADirectoryError):
        return []


def files_digest(files: dict[str, bytes]) -> str:
    return digest(sorted((path, content_hash(data)) for path, data in files.items()))


def named_user(skill_file: bytes) -> str | None:
    """The `user` in the frontmatter of a `SKILL.md`, at its top level or under `metadata`.

    It is found even where the rest is not valid YAML: a slip elsewhere must not share the skill.
    """
    text = skill_file[:_HEAD_BYTES].decode("utf-8-sig", "replace").replace("\xa0", " ")
    if not (head := _HEAD.match(re.sub(r"\r\n?", "\n", text))):
        return None
    metadata = _METADATA.search(head[1])
    found = _USER_AT_TOP.search(head[1]) or (metadata and _USER_IN_METADATA.search(metadata[1]))
    if not found or found[1].strip() in ("null", "~"):
        return None
    return found[1].strip().strip("\"'").strip() or None


def owner_by_text(skill_file: bytes) -> Json:
    """The owner of a skill that has no record: one written by hand, or one in a Git clone of the store."""
    if user := named_user(skill_file):
        return {"user": user}
    if PRIVATE_MARK.encode() in skill_file:
        return {"unattributed": True}
    return {} if _LEARNED.search(skill_file) else {"shared": True}


def served(
    root: str, name: str, skill_file: bytes, sees: Callable[[Json], bool], derive: Callable[[Json], Json]
) -> tuple[str, Json] | None:
    """The folder that a reader is served, relative to the store's `root`, and whose it is.

    `skill_file` is the published `SKILL.md`. `derive` gives the owner of a version that records none.
    Where someone else's runs revised a skill, the reader keeps the version from before that.
    """
    try:
        lineage = json.loads(read_file(os.path.join(root, lineage_path(name))) or b'{"versions": []}')
        versions = {version["number"]: version for version in lineage["versions"]}
    except (ValueError, KeyError, TypeError):
        return None  # Nobody knows whose it is. `skills list` reports the damage.
    version = versions.get(lineage.get("current"))
    if version is None or named_user(skill_file):
        owner = owner_by_text(skill_file)
        return (published_folder(name), owner) if sees(owner) else None
    folder = published_folder(name)
    while version:
        owner = derive(version) if version.get("owner") is None else version["owner"]
        if sees(owner):
            return folder, owner
        if version["author"] == PERSON or not 0 < (version.get("parent") or 0) < version["number"]:
            break
        folder = version_folder(name, version["parent"])
        version = versions.get(version["parent"])
    return None
