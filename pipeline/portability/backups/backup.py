"""Writing a backup: a tar.gz file of `backup.json`, the home's files under `home/`, and then `seal.json`."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from afterturn.contracts.backups import BackedUp, BackupManifest
from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.pipeline.home.disk import sync, writing_to
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.portability.archive import packing
from afterturn.pipeline.portability.backups.home_files import HomeFiles
from afterturn.pipeline.portability.contents import Checksum
from afterturn.pipeline.portability.scratch import scratch_folder

MANIFEST, FILES, SEAL = "backup.json", "home/", "seal.json"


def back_up(settings: Settings, stream: IO[bytes]) -> BackedUp:
    """Write the home to a stream, which need not seek and is left open."""
    if settings.database_url:
        raise InvalidInput(
            "a cluster keeps its data in PostgreSQL, and this home holds only a cache; back it up with "
            '`pg_dump --format=custom --file=FILE "$AFTERTURN_DATABASE_URL"`'
        )
    if not settings.home.is_dir():
        raise NotFound(f"there is no home at {settings.home}; check AFTERTURN_HOME")
    manifest, files, checksum = BackupManifest(at=datetime.now(UTC)), HomeFiles(settings), Checksum()
    with packing(stream) as packer:
        packer.add_json(MANIFEST, manifest)
        for file in files:
            packer.add(
                FILES + file.path, file.size, checksum.counting(file.path, file.chunks), file.executable
            )
        packer.add_json(SEAL, seal := checksum.seal())
    return BackedUp(
        at=manifest.at, stores=files.stores, files=seal.files, size=seal.size, skipped=files.skipped
    )


def back_up_to_file(settings: Settings, target: Path, *, replace: bool = False) -> BackedUp:
    """The file appears only once it is whole and on the disk, and only its owner may read it."""
    if target.resolve().is_relative_to(settings.home.resolve()):
        raise InvalidInput(f"{target} is inside the home; choose a place outside it")
    if not target.parent.is_dir():
        raise InvalidInput(f"there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise InvalidInput(f"{target} is a folder or a device; give the name of a file")
    if os.path.lexists(target) and not replace:
        raise InvalidInput(f"{target} exists; choose another name, or replace it with --force")
    with writing_to(target.parent), scratch_folder(target.parent, ".afterturn-backup-") as scratch:
        draft = scratch / "draft"
        draft.touch(0o600)
        with draft.open("wb") as file:
            result = back_up(settings, file)
        sync(draft)
        draft.replace(target)
        sync(target.parent)
    return result.but(path=str(target))
