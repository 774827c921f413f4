"""The paths inside a store's folder. All references are relative, so a store can be copied or moved."""

import os
import re
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from afterturn.contracts.errors import InvalidInput, StoreDamaged
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence
from afterturn.pipeline.home.disk import read_file, replace_file, sync
from afterturn.pipeline.home.ids import digest

if TYPE_CHECKING:
    from afterturn.pipeline.store.origin import Origin

FORMAT = 2
"""Raise it together with a migration in `migrations.py`."""

SCHEMA_FILE = "schema.yaml"

MessageKey = tuple[str, str]
"""What identifies a message in a store: its session's key, and its id."""


def slug(text: str, length: int = 48) -> str:
    """A file name part made of letters and digits only, so that no user's text can change the folder."""
    from afterturn.pipeline.reasoning.language.words import fold  # Slow to import; readers rarely need it.

    return "-".join(re.findall(r"[^\W_]+", fold(text[: 4 * length])))[:length].strip("-")


@lru_cache(maxsize=1024)
def session_key(session: str, user: str | None) -> str:
    """Sessions are per user: two users' sessions of one name have different keys."""
    return digest(session, user, length=16) if user else name_key(session)


@lru_cache(maxsize=1024)
def name_key(session: str) -> str:
    """The same for all sessions of this name, whoever's they are."""
    return digest(session, length=16)


def message_key(message: Source | Evidence) -> MessageKey:
    message_id = message.id if isinstance(message, Source) else message.message
    return session_key(message.session, message.user), message_id


@lru_cache(maxsize=4096)
def message_ref(key: MessageKey) -> str:
    """A short id by which a message is known in the whole store. It looks like a memory's id."""
    return digest("message", *key, length=12)


def source_path(session: str) -> str:
    return f"sources/{slug(session, 32) or 'session'}-{name_key(session)}.jsonl"


def memory_path(kind: str, text: str, memory_id: str) -> str:
    return f"memories/{kind}/{slug(text) or 'memory'}-{memory_id[-6:]}.md"


def is_memory_path(path: str) -> bool:
    return path.startswith("memories/") and path.lower().endswith(".md") and "/." not in path


def _path(relative: str) -> "cached_property[Path]":
    """A path that is built at its first use. The sweeper makes layouts of every store, and needs few paths."""
    return cached_property(lambda layout: layout.root / relative)


class Layout:
    cues = _path("MEMORY.md")
    schema = _path(SCHEMA_FILE)
    private = _path(".afterturn")
    format = _path(".afterturn/format")
    format_for_git = _path(".afterturn-format")
    """A copy of the format's number, by which a clone without `.afterturn/` knows its own."""
    lock = _path(".afterturn/lock")
    journal = _path(".afterturn/journal.jsonl")
    pending = _path(".afterturn/pending.json")
    history = _path(".afterturn/history")
    staging = _path(".afterturn/staging")
    erasing = _path(".afterturn/erasing")
    index = _path(".afterturn/index.sqlite")
    vectors = _path(".afterturn/vectors.sqlite")
    swept = _path(".afterturn/swept")
    cached = _path(".afterturn/cached")
    """Only in a cluster, where the folder is a cache: how far it has come."""

    def __init__(self, root: Path, origin: "Origin | None" = None) -> None:
        self.root = root
        self.origin = origin
        """In a cluster, where the store lasts. None if this folder is the store itself."""

    @cached_property
    def settings(self) -> Path:
        """A shadow store lies in its live store's `.afterturn/`, and follows that store's settings."""
        return (self.root.parent if self.root.parent.name == ".afterturn" else self.private) / "settings.json"

    def record(self, number: int) -> Path:
        return self.history / f"{number // 1000:05d}/{number:08d}.json"

    def record_numbers(self) -> list[int]:
        """The commits that the history has a record of, in order."""
        return sorted(int(path.stem) for path in self.history.glob("*/*.json") if path.stem.isdigit())

    def keep(self, path: Path, data: bytes | None) -> None:
        """Write or, with None, delete a file of the store that must last but is not part of a commit."""
        if self.origin:
            self.origin.keep(str(path.relative_to(self.root)), data)
        elif data is None:
            path.unlink(missing_ok=True)
        else:
            replace_file(path, data)

    def interrupted(self) -> bool:
        """Whether a commit is under way, or was when its process died."""
        return self.pending.exists() or self.erasing.exists()

    def prepare(self) -> int:
        """Create what is missing: all of a new store, or `.afterturn/` in one cloned from Git.

        Returns the store's format. One that is older than `FORMAT` must be upgraded before it is read.
        """
        if found := _read_format(self.format):
            return found
        if self.origin:
            return _read_format(self.format_for_git) or FORMAT
        if self.cached.exists():
            raise InvalidInput(
                f"{self.root} is a cache of a cluster's store, without its history; set AFTERTURN_DATABASE_URL"
            )
        # Format 1 kept no copy of its number.
        found = _read_format(self.format_for_git) or (1 if (self.root / "memories").exists() else FORMAT)
        for folder in (self.root, self.private, self.history, self.staging):
            folder.mkdir(0o700, exist_ok=True)
        if not (self.root / ".gitignore").exists():
            replace_file(self.root / ".gitignore", b"/sources/\n/.afterturn/\n")
        self.journal.touch(0o600)
        self.set_format(found)
        sync(self.root.parent)
        return found

    def set_format(self, number: int) -> None:
        replace_file(self.format_for_git, b"%d\n" % number)
        replace_file(self.format, b"%d\n" % number)

    def begin_upgrade(self, number: int) -> None:
        """From here on earlier versions refuse the store, which they would misread if it were left half done."""
        replace_file(self.format, b"%d to %d\n" % (number - 1, number))

    def memory_files(self) -> dict[str, str]:
        """The stamp of every memory file, by path."""
        found, folders = {}, ["memories"]
        while folders:
            folder = folders.pop()
            try:
                with os.scandir(f"{self.root}/{folder}") as entries:
                    for entry in entries:
                        path = f"{folder}/{entry.name}"
                        if entry.is_dir(follow_symlinks=False):
                            folders.append(path)
                        elif is_memory_path(path) and (stamped := self.stamp(path)):
                            found[path] = stamped
            except FileNotFoundError:
                continue
        return found

    def stamp(self, path: str) -> str | None:
        """A file's times and size, which change whenever it does. None if there is no such file."""
        try:
            status = os.stat(f"{self.root}/{path}")
        except OSError:
            return None
        return f"{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_size}"


def _read_format(path: Path) -> int | None:
    """The format that a store has or, during an upgrade, the one that it had."""
    if (written := read_file(path)) is None:
        return None
    found = written.decode("utf-8-sig", errors="replace").strip()
    numbers = found.split(" to ")
    if not {str(number) for number in range(1, FORMAT + 1)}.issuperset(numbers):
        raise StoreDamaged(
            f"{path} names format {found[:20]!r}, and this afterturn reads format {FORMAT}; upgrade afterturn"
        )
    return int(numbers[0])
