"""Read a folder as a skill package, within the size limits and without hidden, backup or cache files."""

import os
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.limits import SKILL_BYTES, SKILL_FILES
from afterturn.contracts.skills import Package
from afterturn.pipeline.reasoning.skills.skill_file import SKILL_FILE, skill_file_among, tidied

TOO_LARGE = f"a skill may hold {SKILL_FILES} files and {SKILL_BYTES:,} bytes at most"

_IGNORED_PATTERNS = (
    ".* *~ #*# *.bak *.orig *.swp __pycache__ __macosx node_modules thumbs.db desktop.ini".split()
)


def is_ignored(name: str) -> bool:
    """Whether the name is that of a hidden file, a backup or a cache."""
    return any(fnmatchcase(name.lower(), pattern) for pattern in _IGNORED_PATTERNS)


def read_files(folder: Path) -> dict[str, bytes]:
    """The folder's files, byte for byte. Links and special files are skipped."""
    files: dict[str, bytes] = {}
    room = SKILL_BYTES
    for path in filter(_is_regular_file, _paths_under(folder)):
        with path.open("rb") as file:
            data = files[path.relative_to(folder).as_posix()] = file.read(room + 1)
        room -= len(data)
        if room < 0 or len(files) > SKILL_FILES:
            raise LimitExceeded(f"{TOO_LARGE}, and {folder} is too large")
    return dict(sorted(files.items()))


def read_package(folder: Path) -> Package:
    """Read a skill that a person wrote, and repair it."""
    try:
        files = read_files(folder)
        special = next((path for path in _paths_under(folder) if not _is_regular_file(path)), None)
    except OSError as error:
        raise InvalidInput(f"cannot read {error.filename}: {error.strerror}") from None
    if special:
        cause = "is a link; put a copy in its place" if special.is_symlink() else "is not a regular file"
        raise InvalidInput(f"{special} {cause}")
    if skill_file_among(files) is None:
        raise InvalidInput(f"{folder} holds no {SKILL_FILE}")
    return repaired(Package(name=Path(os.path.abspath(folder)).name, files=files))


def repaired(saved: Package) -> Package:
    """A skill that a person wrote, with its line ends and frontmatter repaired. `check_package` validates it."""
    if len(saved.files) > SKILL_FILES or sum(map(len, saved.files.values())) > SKILL_BYTES:
        raise LimitExceeded(TOO_LARGE)
    if (main := skill_file_among(saved.files)) is None:
        raise InvalidInput(f"the skill holds no {SKILL_FILE}")
    others = {path: _with_unix_line_ends(path, data) for path, data in saved.files.items() if path != main}
    return saved.but(files={SKILL_FILE: tidied(saved), **others})


def _paths_under(folder: Path) -> Iterator[Path]:
    pending = [folder]
    while pending:
        for path in sorted(path for path in pending.pop().iterdir() if not is_ignored(path.name)):
            if path.is_dir() and not path.is_symlink():
                pending.append(path)
            else:
                yield path


def _is_regular_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _with_unix_line_ends(path: str, data: bytes) -> bytes:
    """For scripts only: a byte order mark or carriage return would break a shell script or a `#!` line."""
    with suppress(UnicodeDecodeError):
        text = data.decode("utf-8-sig")
        if text.startswith("#!") or path.lower().endswith((".sh", ".bash")):
            return text.replace("\r\n" if "\n" in text else "\r", "\n").encode()
    return data
