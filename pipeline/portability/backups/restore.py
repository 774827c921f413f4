"""Restoring a backup. It is unpacked and checked in a scratch folder, and only then moved into the home."""

import errno
import gzip
import json
import os
import tarfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import IO, cast

from pydantic import ValidationError

from afterturn.contracts.backups import BACKUP_VERSION, BackupManifest, Restored
from afterturn.contracts.errors import InvalidInput, StoreDamaged
from afterturn.contracts.events import Source
from afterturn.contracts.jobs import Job, Stage
from afterturn.contracts.portability import Seal
from afterturn.pipeline.events.outbox import Outbox
from afterturn.pipeline.home.disk import sync, writing_to
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.copies import add_stored_event, adopt_copy, has_history
from afterturn.pipeline.ledger.job_queries import find_job
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.portability import archive
from afterturn.pipeline.portability.backups.backup import FILES, SEAL
from afterturn.pipeline.portability.backups.home_files import LEDGER
from afterturn.pipeline.portability.contents import Checksum, is_inside_store
from afterturn.pipeline.portability.scratch import clear_abandoned, scratch_folder
from afterturn.pipeline.stages.intake.extract_jobs import extractions
from afterturn.pipeline.store import journal, traces
from afterturn.pipeline.store.layout import Layout

_SCRATCH_PREFIX = ".restore-"
_SETTINGS_FILE = "afterturn.toml"
_ALLOWED_IN_EMPTY_HOME = ("home-id", "run", "logs", "lost+found", _SETTINGS_FILE)
_BESIDE_THE_LEDGER = (f"{LEDGER}-wal", f"{LEDGER}-shm", "home-id")

_Member = tuple[tarfile.TarInfo, Iterator[bytes]]


def restore(settings: Settings, stream: IO[bytes]) -> Restored:
    """Fill an empty home from a backup. After any error the home is as it was."""
    home = settings.home
    if settings.database_url:
        raise InvalidInput(
            "a cluster is restored from its `pg_dump`, with `pg_restore`. To load the backup of a home into it, "
            "restore that with AFTERTURN_DATABASE_URL unset, and then run `afterturn migrate`"
        )
    if home.exists() and not home.is_dir():
        raise InvalidInput(f"{home} is a file; check AFTERTURN_HOME")
    with writing_to(home):
        home.mkdir(0o700, parents=True, exist_ok=True)
        clear_abandoned(home, _SCRATCH_PREFIX)
        _require_empty(settings)
        with scratch_folder(home, _SCRATCH_PREFIX) as scratch:
            (built := scratch / "home").mkdir(0o700)
            manifest, seal = _unpack(stream, built)
            stores = sorted((built / "stores").glob("*"))
            warnings = _prepare(settings.model_copy(update={"home": built}), stores, manifest.at)
            for folder, _, files in os.walk(built):
                for name in (*files, "."):
                    sync(os.path.join(folder, name))
            _require_empty(settings, scratch.name)
            warnings += _move_in(built, home)
    return Restored(
        home=str(home),
        at=manifest.at,
        stores=len(stores),
        files=seal.files,
        size=seal.size,
        warnings=warnings,
    )


def _require_empty(settings: Settings, *allowed: str) -> None:
    """What `doctor` or `status` leave in a new home does not count, and nor do settings."""
    home = settings.home
    if (home / "run").is_dir() and ProcessRegistry(home).processes():
        raise InvalidInput(f"afterturn is running in {home}; stop it, and restore into an empty home")
    for entry in sorted(home.iterdir()):
        if entry.name in (*_ALLOWED_IN_EMPTY_HOME, *_BESIDE_THE_LEDGER, *allowed):
            continue
        if entry.name == LEDGER and not has_history(entry, settings.lock_seconds):
            continue
        if entry.is_symlink() or not entry.is_dir() or any(entry.iterdir()):
            raise InvalidInput(
                f"{home} is not empty: it holds {entry.name}. Set AFTERTURN_HOME to a new or empty folder"
            )


def _unpack(stream: IO[bytes], folder: Path) -> tuple[BackupManifest, Seal]:
    members = archive.members(cast(IO[bytes], gzip.GzipFile(fileobj=stream, mode="rb")))
    manifest, checksum = _read_manifest(members), Checksum()
    try:
        for member, chunks in members:
            if member.name == SEAL:
                seal = Seal.model_validate_json(next(chunks, b""))
                if seal == checksum.seal() and next(members, None) is None:
                    return manifest, seal
                break
            path = member.name.removeprefix(FILES)
            if not (member.isreg() and member.name.startswith(FILES) and is_inside_store(path)):
                break
            _write(folder, path, checksum.counting(path, chunks), is_executable=bool(member.mode & 0o100))
    except (InvalidInput, ValidationError, EOFError, zlib.error, gzip.BadGzipFile):
        pass
    except OSError as error:
        if error.errno not in (errno.EEXIST, errno.ENOTDIR, errno.ENAMETOOLONG):
            raise
    raise InvalidInput(
        "the backup is damaged or cut short. Nothing was restored; copy it again, or use another"
    )


def _read_manifest(members: Iterator[_Member]) -> BackupManifest:
    try:
        member, chunks = next(members)
        fields = json.loads(next(chunks))
        if member.name == "manifest.json" and "afterturn_export" in fields:
            problem = "this is the export of one store, and not a backup; load it with `afterturn import`"
        elif (version := fields["afterturn_backup"]) > BACKUP_VERSION:
            problem = f"the backup has format {version}, and this afterturn reads {BACKUP_VERSION}; upgrade afterturn"
        else:
            return BackupManifest.model_validate(fields)
    except (
        InvalidInput,
        ValueError,
        LookupError,
        TypeError,
        StopIteration,
        EOFError,
        zlib.error,
        gzip.BadGzipFile,
    ):
        problem = "this file was not made by `afterturn backup`, or its start is damaged or cut short"
    raise InvalidInput(f"{problem}. Nothing was restored")


def _write(folder: Path, path: str, chunks: Iterator[bytes], *, is_executable: bool) -> None:
    if not (folder / path).parent.is_dir():
        for parent in reversed(Path(path).parents):
            (folder / parent).mkdir(0o700, exist_ok=True)
    descriptor = os.open(
        folder / path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o700 if is_executable else 0o600
    )
    with open(descriptor, "wb") as file:
        file.writelines(chunks)


def _prepare(settings: Settings, stores: list[Path], began: datetime) -> list[str]:
    """Bring the unpacked ledger in line with the outbox and the stores. Returns warnings."""
    warnings = []
    with closing(Ledger(settings)) as ledger:
        deliveries = set(Outbox(settings.home).deliveries())
        adopt_copy(ledger, deliveries)
        # These come before any event that only a store holds.
        ledger.register(Outbox(settings.home), sorted(deliveries))
        for root in stores:
            for layout in (Layout(root), Layout(root / ".afterturn" / "shadow")):
                for folder in (layout.history, layout.staging) if layout.private.is_dir() else ():
                    folder.mkdir(0o700, exist_ok=True)  # An archive holds no empty folders.
            try:
                _queue_late_events(ledger, Layout(root), began)
            except StoreDamaged:
                warnings.append(f"store {root.name} was already damaged; `afterturn verify` says how")
    return warnings


def _queue_late_events(ledger: Ledger, layout: Layout, began: datetime) -> None:
    """Queue the extraction of messages that reached their store after the ledger was copied.

    Without jobs they would never become memories: if they are sent again, intake finds that it holds them.
    """
    if not layout.format.exists() or not (last := journal.head(layout)[0]) or last.at < began:
        return
    by_job: dict[str, list[Source]] = defaultdict(list)
    for entry, _ in journal.entries(layout):
        record = journal.record(layout, entry.number) if entry.at >= began else None
        for append in record.appends if record else ():
            for item in traces.parse(traces.appended(layout, append)):
                if isinstance(item, Source) and item.job in entry.jobs and not item.aside:
                    by_job[item.job].append(item)
    with ledger.writing():
        for job_id, messages in by_job.items():
            if find_job(ledger, job_id) is None:
                intake = Job(
                    id=job_id,
                    stage=Stage.INTAKE,
                    store=layout.root.name,
                    event=messages[0].event,
                    created=began.timestamp(),
                )
                add_stored_event(ledger, intake, list(extractions(intake, messages)))


def _move_in(built: Path, home: Path) -> list[str]:
    """The home itself is not replaced, since it may be a mount point. Returns warnings."""
    warnings = []
    for unused in home.glob(f"{LEDGER}*"):
        unused.unlink()
    for entry in built.iterdir():
        if entry.name not in _ALLOWED_IN_EMPTY_HOME or not (home / entry.name).exists():
            entry.replace(home / entry.name)
        elif entry.name == _SETTINGS_FILE:
            entry.replace(home / f"{_SETTINGS_FILE}.restored")
            warnings.append(
                f"the home's own {_SETTINGS_FILE} was kept; the backup's is {_SETTINGS_FILE}.restored"
            )
    sync(home)
    return warnings
