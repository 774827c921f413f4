"""Reading a home's files for a backup, while it is being written to.

The parts are read at different moments, in the order in which an event passes through them: the hosts' positions
and the webhooks' cursors, the outbox, the ledger, and then each store. So whatever has left one part is found in a
later one, and no position or job is ahead of what it refers to. A job whose commit is already in its store runs
again after a restore, and changes nothing.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from afterturn.contracts.errors import LockTimeout, StoreDamaged
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.disk import writing_to
from afterturn.pipeline.home.paths import make_folder
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.copies import copy_ledger
from afterturn.pipeline.portability.contents import CHUNK_BYTES, ExportedFile, is_excluded, walk
from afterturn.pipeline.portability.scratch import clear_abandoned, scratch_folder
from afterturn.pipeline.store.commit import recover
from afterturn.pipeline.store.layout import Layout

LEDGER = "ledger.sqlite"

_LEFT_OUT = ("run", "logs", "logins", "home-id", "lost+found")
"""What belongs to the running processes or the machine. `logins` are the dashboard's sessions."""
_OUTBOXES = ("outbox", "remote")
_SCRATCH_PREFIX = ".backup-"


class HomeFiles:
    def __init__(self, settings: Settings) -> None:
        self.stores = 0
        self.skipped: list[str] = []
        self._home = settings.home
        self._lock_seconds = settings.lock_seconds

    def __iter__(self) -> Iterator[ExportedFile]:
        with writing_to(self._home):  # Otherwise the backup's destination would get the blame.
            yield from self._files()

    def _files(self) -> Iterator[ExportedFile]:
        for name in sorted(os.listdir(self._home), key=lambda name: (name in _OUTBOXES, name)):
            if not (name in (*_LEFT_OUT, "stores") or name.startswith((".", LEDGER))):
                yield from self._plain_files(name)
        stores = Path(make_folder(self._home, "stores"))
        if (self._home / LEDGER).exists():
            with scratch_folder(stores, _SCRATCH_PREFIX) as scratch:
                copy_ledger(self._home / LEDGER, copy := scratch / LEDGER, self._lock_seconds)
                yield _file(LEDGER, copy, copy.stat().st_size)
        for name in sorted(os.listdir(stores)):
            if name[0] != "." and (stores / name).is_dir():
                self.stores += 1
                # The shadow store of a re-consolidation goes first, so that it is not ahead of its live store.
                with suppress(FileNotFoundError):
                    yield from self._store_files(f"stores/{name}/.afterturn/shadow", is_shadow=True)
                yield from self._store_files(f"stores/{name}")

    def _plain_files(self, name: str) -> Iterator[ExportedFile]:
        """A file or folder outside the stores. Such files are replaced whole, so they need no lock."""
        if (self._home / name).is_dir():
            found = _walk_changing(self._home, name)
        else:
            found = iter([(name, (self._home / name).is_file())])
        for path, is_regular in found:
            if not is_regular:
                self.skipped.append(path)
                continue
            try:
                file = _file(path, self._home / path)
            except FileNotFoundError:
                continue  # A delivery that has reached its store, say.
            yield file

    def _store_files(self, folder: str, *, is_shadow: bool = False) -> Iterator[ExportedFile]:
        """A store as of one commit. Its lock is held only while hard links are made.

        A commit replaces a file or appends to it, so a link and a length preserve what the file held.
        """
        layout = Layout(self._home / folder)
        if is_shadow and not layout.private.is_dir():
            return
        linked = []
        with scratch_folder(self._home / "stores", _SCRATCH_PREFIX) as scratch:
            with self._locked(layout):
                for number, (path, is_regular) in enumerate(_lasting_files(layout)):
                    if not is_regular:
                        self.skipped.append(f"{folder}/{path}")
                        continue
                    # A person may delete a memory's file, and a worker its staging file, without the lock.
                    with suppress(FileNotFoundError):
                        os.link(layout.root / path, link := f"{scratch}/{number}")
                        linked.append(
                            (path, link, os.stat(link).st_size if path.endswith(".jsonl") else None)
                        )
            for path, link, length in linked:
                yield _file(f"{folder}/{path}", Path(link), length)

    def _locked(self, layout: Layout) -> locks.FileLock:
        """Not `Store.writing`, which would upgrade an older store and refuse a damaged one."""
        layout.private.mkdir(0o700, exist_ok=True)
        if (lock := locks.acquire(layout.lock, self._lock_seconds)) is None:
            raise LockTimeout(
                f"process {locks.holder(layout.lock)} has held the lock of {layout.root} for over "
                f"{self._lock_seconds:g} s, so no backup was made; if it is paused, resume or end it"
            )
        try:
            lock.record_holder()
            with suppress(StoreDamaged):
                recover(layout)
        except BaseException:
            lock.close()
            raise
        return lock


def clear_abandoned_links(stores: Path) -> None:
    """A backup that was killed leaves links to a store's files, which would outlive an erasure."""
    clear_abandoned(stores, _SCRATCH_PREFIX)


def _lasting_files(layout: Layout) -> Iterator[tuple[str, bool]]:
    """What an export holds, and the candidates and dreams that wait in staging."""
    yield from walk(layout.root, is_excluded)
    for staged in layout.staging.glob("*.json"):
        yield str(staged.relative_to(layout.root)), True


def _walk_changing(home: Path, folder: str) -> Iterator[tuple[str, bool]]:
    """Like `walk`, for a folder whose subfolders may be removed meanwhile. Unfinished files are left out."""
    try:
        entries = sorted(os.scandir(home / folder), key=lambda entry: entry.name)
    except FileNotFoundError:
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from _walk_changing(home, f"{folder}/{entry.name}")
        elif not entry.name.startswith(".draft-"):
            yield f"{folder}/{entry.name}", entry.is_file(follow_symlinks=False)


def _file(path: str, source: Path, length: int | None = None) -> ExportedFile:
    """The first `length` bytes of a file or, without one, all that it holds now."""
    is_executable = bool(source.stat().st_mode & 0o100)
    if length is None:
        data = source.read_bytes()
        return ExportedFile(path, is_executable, [data], len(data))
    return ExportedFile(path, is_executable, _chunks(path, source, length), length)


def _chunks(path: str, source: Path, length: int) -> Iterator[bytes]:
    with source.open("rb") as file:
        while length:
            if not (chunk := file.read(min(length, CHUNK_BYTES))):
                raise StoreDamaged(f"{path} was cut short while it was read, so no backup was made")
            length -= len(chunk)
            yield chunk
