"""A backup's header, and the results of backing up and restoring a home."""

from pydantic import Field

from afterturn.contracts.base import Contract, Moment

BACKUP_VERSION = 1


class BackupManifest(Contract):
    afterturn_backup: int = BACKUP_VERSION
    """The version of the backup format."""
    at: Moment
    """When the backup began. It holds all that was acknowledged before."""


class BackupContents(Contract):
    at: Moment
    stores: int
    files: int
    size: int
    """The bytes of those files, before compression."""


class BackedUp(BackupContents):
    path: str | None = None
    skipped: list[str] = Field(default_factory=list)
    """Symbolic links and other entries that are not regular files."""


class Restored(BackupContents):
    home: str
    warnings: list[str] = Field(default_factory=list)
