"""An export's header and trailer, and the results of export and import."""

from typing import Literal

from pydantic import Field

from afterturn.contracts.base import Contract, Moment

ExportFormat = Literal["archive", "jsonl"]
EXPORT_VERSION = 1
EXPORT_HEADER = "Afterturn-Export"
"""The HTTP header of a downloaded export that holds its `Exported`, as JSON."""


class Manifest(Contract):
    """The header of an export."""

    afterturn_export: int
    """The version of the export format."""
    store: str
    at: Moment
    commits: int


class Seal(Contract):
    """The trailer of an export. An export without it is truncated."""

    files: int
    size: int
    sha256: str
    """The hash of every file's path and SHA-256, in order."""


class Exported(Manifest, Seal):
    path: str | None = None
    skipped: list[str] = Field(default_factory=list)
    """Symbolic links and other entries that are not regular files."""


class Imported(Contract):
    store: str
    memories: int = 0
    messages: int = 0
    skills: int = 0
    duplicates: int = 0
    """Memories, messages and skills that the store already held."""
    commit: str | None = None
    """The commit that `revert` undoes, or the last of several. An afterturn export has none."""
    commits: list[str] = Field(default_factory=list)
    """Oldest first. A large file of memories takes several."""
    quarantined: int = 0
    """How many of `memories` take effect only once they are approved."""
    unreadable: list[str] = Field(default_factory=list)
    """Each file or record that could not be used, with the cause."""
