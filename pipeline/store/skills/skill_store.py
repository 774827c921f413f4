"""Read skills from a store: published ones in `skills/`, and every version in `.afterturn/skills/`.

Both folders change only by commits, so publishing and rolling back are atomic and logged.
"""

import os
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from afterturn.contracts.errors import LimitExceeded, StoreDamaged
from afterturn.contracts.limits import SKILL_BYTES
from afterturn.contracts.skills import Lineage, Package
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.reasoning.skills.skill_file import skill_file_among
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.skills.folders import read_files
from afterturn.pipeline.store.skills.serving import (
    PUBLISHED,
    VERSIONS,
    files_digest,
    folder_names,
    lineage_path,
    published_folder,
)


def read_lineage(layout: Layout, name: str) -> Lineage | None:
    data = read_file(layout.root / lineage_path(name))
    try:
        return None if data is None else Lineage.model_validate_json(data)
    except ValidationError:
        raise StoreDamaged(
            f"{layout.root / lineage_path(name)} is unreadable; restore it from a backup"
        ) from None


def lineages(layout: Layout) -> list[Lineage]:
    found = (read_lineage(layout, name) for name in folder_names(layout.root / VERSIONS))
    return [lineage for lineage in found if lineage]


def published_names(layout: Layout) -> list[str]:
    return [*published_files(layout)]


def published_files(layout: Layout) -> dict[str, Path]:
    """Each published skill's `SKILL.md`, by name. Those that a person put there count too."""
    names = folder_names(layout.root / PUBLISHED)
    return {name: path for name in names if (path := skill_file_path(layout, name))}


def skill_file_path(layout: Layout, name: str) -> Path | None:
    """The path of a published skill's `SKILL.md`."""
    folder = layout.root / published_folder(name)
    with suppress(OSError):
        if (found := skill_file_among(os.listdir(folder))) and (folder / found).is_file():
            return folder / found
    return None


def published_head(layout: Layout, name: str) -> bytes:
    """A published `SKILL.md`, as far as the limit on a skill's size. Empty if there is none."""
    if (path := skill_file_path(layout, name)) is None:
        return b""
    with path.open("rb") as file:
        return file.read(SKILL_BYTES)


def load(layout: Layout, folder: str) -> Package | None:
    """A package of this store as it is on disk now, hand edits included. Raises `LimitExceeded`."""
    root = layout.root / folder
    files = read_files(root) if root.is_dir() else {}
    return Package(name=root.name, files=files) if files else None


def load_published(layout: Layout, name: str) -> Package | None:
    """None if it is missing, or too large: one oversized folder must not block the other skills."""
    try:
        return load(layout, published_folder(name))
    except LimitExceeded:
        return None


def content_of(package: Package) -> str:
    """A hash of the package's paths and files."""
    return files_digest(package.files)
