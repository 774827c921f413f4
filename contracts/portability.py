"""What an export says of itself, and what export and import report."""

from typing import Literal

from pydantic import Field

from afterturn.contracts.base import Contract, Moment

ExportFormat = Literal["archive", "jsonl"]
EXPORT_VERSION = 1


class Manifest(Contract):
    """Opens an export."""

    afterturn_export: int
    """The version of the export format."""
    store: str
    at: Moment
    commits: int


class Seal(Contract):
    """Closes an export. One that lacks it was cut short."""

    files: int
    size: int
    sha256: str
    """Of every file's path and SHA-256, in order."""


class Exported(Manifest, Seal):
    path: str | None = None
    skipped: list[str] = Field(default_factory=list)
    """Links and other things that are no plain file."""


class Imported(Contract):
    store: str
    memories: int = 0
    messages: int = 0
    skills: int = 0
    duplicates: int = 0
    """Memories, messages and skills that the store already held."""
    commit: str | None = None
    """For a MemFlywheel folder: the commit that `revert` undoes."""
    unreadable: list[str] = Field(default_factory=list)
    """Each file that could not be used, with the cause."""
