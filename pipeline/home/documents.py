"""Small named documents that belong to no store: files in the home on one machine, and rows in a cluster.

Nothing is cached, so a change holds at once for every process and node. A write is durable when it returns.
If the database is down, every method raises `DatabaseUnavailable`: a document never just seems to be missing.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from afterturn.pipeline.home.disk import read_file, replace_file, sync, write_file, writing_to
from afterturn.pipeline.home.paths import make_folder
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.settings import Settings

if TYPE_CHECKING:
    from afterturn.pipeline.home.postgres.database import Database

Collection = Literal["tokens", "webhooks", "logins"]


class Documents(Protocol):
    """One collection. A name is a relative path, and must never come unchecked from a request."""

    is_shared: bool
    """Whether other nodes use it too."""

    def read(self, name: str) -> bytes | None: ...

    def read_all(self, suffix: str = "") -> dict[str, bytes]:
        """The documents whose names end in `suffix`."""

    def write(self, name: str, data: bytes) -> None: ...

    def create(self, name: str, data: bytes) -> bool:
        """Write a document unless it exists, and say whether it was written."""

    def delete(self, names: Sequence[str]) -> None:
        """Delete those that exist. If it is interrupted, the later ones are left."""

    def excluding_other_nodes(self, name: str) -> AbstractContextManager[None]:
        """In a cluster, the block is one transaction under a lock of this name. Keep it short."""

    def location(self, name: str) -> str:
        """Where a document is, for a message."""


def documents_of(settings: Settings, collection: Collection) -> Documents:
    database = database_of(settings)
    return TableDocuments(database, collection) if database else FolderDocuments(settings.home, collection)


class FolderDocuments:
    is_shared = False

    def __init__(self, home: Path, collection: Collection) -> None:
        self._home = home
        self._folder = home / collection

    def read(self, name: str) -> bytes | None:
        return read_file(self.location(name))

    def read_all(self, suffix: str = "") -> dict[str, bytes]:
        # A leading dot marks a file that is still being written.
        names = (
            os.path.relpath(os.path.join(folder, file), self._folder)
            for folder, _, files in os.walk(self._folder)
            for file in files
            if not file.startswith(".")
        )
        return {
            name: data for name in names if name.endswith(suffix) and (data := self.read(name)) is not None
        }

    def write(self, name: str, data: bytes) -> None:
        with writing_to(self._home):
            replace_file(self._prepared_path(name), data)

    def create(self, name: str, data: bytes) -> bool:
        with writing_to(self._home):
            path = self._prepared_path(name)
            write_file(draft := path.with_name(f".draft-{os.urandom(6).hex()}"), data)
            try:
                os.link(draft, path)  # Unlike a rename, it fails if another process was first.
            except FileExistsError:
                return False
            finally:
                draft.unlink()
            sync(path.parent)
        return True

    def delete(self, names: Sequence[str]) -> None:
        paths = [self._folder / name for name in names]
        with writing_to(self._folder):
            for path in paths:
                path.unlink(missing_ok=True)
            for folder in {path.parent for path in paths}:
                with suppress(FileNotFoundError):
                    sync(folder)
                if folder != self._folder:
                    with suppress(OSError):  # It stays while it holds other documents.
                        folder.rmdir()

    def excluding_other_nodes(self, name: str) -> AbstractContextManager[None]:
        return nullcontext()

    def location(self, name: str) -> str:
        return f"{self._folder}/{name}"

    def _prepared_path(self, name: str) -> Path:
        make_folder(make_folder(self._home, self._folder.name), os.path.dirname(name))
        return self._folder / name


class TableDocuments:
    is_shared = True

    def __init__(self, database: "Database", collection: Collection) -> None:
        self._database = database
        self._collection = collection

    def read(self, name: str) -> bytes | None:
        sql = "SELECT data FROM documents WHERE collection = %s AND name = %s"
        found = self._database.query(sql, (self._collection, name))
        return found[0][0] if found else None

    def read_all(self, suffix: str = "") -> dict[str, bytes]:
        sql = "SELECT name, data FROM documents WHERE collection = %s AND right(name, %s) = %s"
        return dict(self._database.query(sql, (self._collection, len(suffix), suffix)))

    def write(self, name: str, data: bytes) -> None:
        self._database.query(
            "INSERT INTO documents VALUES (%s, %s, %s) "
            "ON CONFLICT (collection, name) DO UPDATE SET data = excluded.data",
            (self._collection, name, data),
        )

    def create(self, name: str, data: bytes) -> bool:
        sql = "INSERT INTO documents VALUES (%s, %s, %s) ON CONFLICT DO NOTHING RETURNING 1"
        return bool(self._database.query(sql, (self._collection, name, data)))

    def delete(self, names: Sequence[str]) -> None:
        sql = "DELETE FROM documents WHERE collection = %s AND name = ANY(%s)"
        self._database.query(sql, (self._collection, [*names]))

    @contextmanager
    def excluding_other_nodes(self, name: str) -> Iterator[None]:
        with self._database.transaction():
            self._database.lock_for_transaction(f"{self._collection} {name}")
            yield

    def location(self, name: str) -> str:
        return f"the row {self._collection}/{name} of the database's table `documents`"
