"""Crash-safe file writes, and one error for all disk failures. Standard library only."""

import errno
import fcntl
import os

from afterturn.contracts.errors import DiskUnavailable, TooManyOpenFiles

_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EIO)
_SQLITE_DISK_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")
_SPARE_FILES = 16
"""Other threads close files all the time, so a process that has fewer than this left counts as having none."""

AnyPath = str | os.PathLike[str]


def sync_descriptor(descriptor: int) -> None:
    """Flush a file to the disk. On macOS a plain fsync leaves the data in the drive's cache."""
    if hasattr(fcntl, "F_FULLFSYNC"):
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            # Network and some foreign file systems lack it, and a plain fsync is the most that they offer.
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):
                raise
    os.fsync(descriptor)


def write_file(path: AnyPath, data: bytes, *, append: bool = False, durable: bool = True) -> None:
    flags = os.O_WRONLY | os.O_CREAT | (os.O_APPEND if append else os.O_TRUNC)
    descriptor = os.open(path, flags, 0o600)
    try:
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        if durable:
            sync_descriptor(descriptor)
    finally:
        os.close(descriptor)


def sync(path: AnyPath) -> None:
    """Flush a file's content, or a folder's entries, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync_descriptor(descriptor)
    finally:
        os.close(descriptor)


def replace_file(path: AnyPath, data: bytes, *, durable: bool = True) -> None:
    """Replace a file atomically: readers see the old content or the new, never a part."""
    folder = os.path.dirname(path)
    draft = os.path.join(folder, f".draft-{os.urandom(6).hex()}")
    try:
        write_file(draft, data, durable=durable)
        os.replace(draft, path)
    except OSError:
        if os.path.exists(draft):
            os.unlink(draft)
        raise
    if durable:
        sync(folder)


def read_file(path: AnyPath, max_bytes: int = -1) -> bytes | None:
    """A file's content, up to `max_bytes`, or None if it does not exist."""
    try:
        with open(path, "rb") as file:
            return file.read(max_bytes)
    except FileNotFoundError:
        return None


def modified_at(path: AnyPath) -> float:
    """When a file was last modified, or 0 if it does not exist."""
    try:
        return os.stat(path).st_mtime
    except (FileNotFoundError, NotADirectoryError):
        return 0


def out_of_files(error: BaseException | None) -> TooManyOpenFiles | None:
    """The error to raise in place of this one, if its cause is the limit on open files."""
    if isinstance(error, OSError):
        is_cause = error.errno in (errno.EMFILE, errno.ENFILE)
    else:  # SQLite does not say why it could not open a file.
        is_cause = (
            getattr(error, "sqlite_errorname", "").startswith("SQLITE_CANTOPEN") and not _can_open_files()
        )
    if not is_cause:
        return None
    return TooManyOpenFiles(
        "too many files are open. Nothing was damaged. "
        "Try again, and if it keeps happening raise the limit with `ulimit -n`"
    )


def _can_open_files() -> bool:
    opened: list[int] = []
    try:
        while len(opened) < _SPARE_FILES:
            opened.append(os.open(os.devnull, os.O_RDONLY))
    except OSError:
        return False
    finally:
        for descriptor in opened:
            os.close(descriptor)
    return True


class writing_to:
    """Context manager that turns disk errors, from the OS or SQLite, into `DiskUnavailable`.

    It is a class because importing `contextlib` would slow the hook's start.
    """

    def __init__(self, folder: AnyPath) -> None:
        self._folder = folder

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if too_many := out_of_files(error):
            raise too_many from error
        if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
            cause = error.strerror
        elif getattr(error, "sqlite_errorname", "").startswith(_SQLITE_DISK_ERRORS):
            cause = str(error)
        else:
            return
        raise DiskUnavailable(
            f"cannot write to {os.fspath(self._folder)}: {cause}. Nothing was damaged. "
            "If the disk is full, free some space; otherwise check the folder's permissions"
        ) from error
