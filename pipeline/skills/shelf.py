"""Where skills lie. Published ones are in `skills/`; every version, with its record, is in `.afterturn/skills/`.

Both change only by commits, so publishing and rolling back are atomic and audited like any other change.
"""

import os
from pathlib import Path

from pydantic import ValidationError

from afterturn.contracts.errors import StoreDamaged
from afterturn.contracts.skills import Lineage, Package
from afterturn.pipeline.disk import read_file
from afterturn.pipeline.ids import content_hash, digest
from afterturn.pipeline.store.layout import Layout

PUBLISHED = "skills"
VERSIONS = ".afterturn/skills"


def lineage_path(name: str) -> str:
    return f"{VERSIONS}/{name}/lineage.json"


def version_folder(name: str, number: int) -> str:
    """It ends in the skill's name, as the format demands."""
    return f"{VERSIONS}/{name}/{number}/{name}"


def published_folder(name: str) -> str:
    return f"{PUBLISHED}/{name}"


def read_lineage(layout: Layout, name: str) -> Lineage | None:
    data = read_file(layout.root / lineage_path(name))
    try:
        return None if data is None else Lineage.model_validate_json(data)
    except ValidationError:
        raise StoreDamaged(
            f"{layout.root / lineage_path(name)} is unreadable; restore it from a backup"
        ) from None


def lineages(layout: Layout) -> list[Lineage]:
    found = (read_lineage(layout, name) for name in _folders(layout.root / VERSIONS))
    return [lineage for lineage in found if lineage]


def published_names(layout: Layout) -> list[str]:
    """Those that a person put there count too."""
    folder = layout.root / PUBLISHED
    return [name for name in _folders(folder) if (folder / name / "SKILL.md").is_file()]


def load(layout: Layout, folder: str) -> Package | None:
    """A package of this store as it is on disk now, hand edits included."""
    root = layout.root / folder
    paths = sorted(str(p.relative_to(root)) for p in root.rglob("*") if p.is_file() and not p.is_symlink())
    files = {path: (root / path).read_bytes() for path in paths if "/." not in f"/{path}"}
    return Package(name=root.name, files=files) if files else None


def content_of(package: Package) -> str:
    return digest(sorted((path, content_hash(data)) for path, data in package.files.items()))


def _folders(folder: Path) -> list[str]:
    try:
        return sorted(entry.name for entry in os.scandir(folder) if entry.is_dir() and entry.name[0] != ".")
    except FileNotFoundError:
        return []
