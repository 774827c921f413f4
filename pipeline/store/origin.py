"""The interface between a store and the cluster's database. `cluster/` implements it."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from afterturn.contracts.changes import Entry, Record
from afterturn.pipeline.ledger.erased_jobs import ErasedJobs


class Handovers(Protocol):
    """What one job leaves for the next, by the next job's id. An erasure deletes all, and a crash may lose some."""

    def save(self, by_job: Mapping[str, bytes]) -> None: ...

    def load(self, jobs: Iterable[str]) -> Mapping[str, bytes]: ...

    def stamps(self, jobs: Iterable[str]) -> Mapping[str, object]:
        """For each job that has a handover, a value that changes whenever its data does."""

    def delete(self, jobs: Iterable[str]) -> None: ...


class Origin(Protocol):
    """Where a store lasts when its folder is only a cache. Paths are relative to the store's folder.

    Each change goes to the origin first and to the folder afterwards, so the folder is never ahead. A change
    raises `Conflict` if the store is no longer as the caller saw it.
    """

    @property
    def handovers(self) -> Handovers: ...

    def catch_up(self, *, create: bool = False) -> bool:
        """Bring the folder up to date. False if there is no such store."""

    def hold(self) -> None:
        """Keep the folder from being evicted until `release`, and note that it was used."""

    def release(self) -> None: ...

    def locked(self, seconds: float) -> AbstractContextManager[None]:
        """Keep other nodes' writers out, and catch up."""

    def recorded(self, number: int) -> bytes | None:
        """A commit's record. The folder has no history."""

    def append(self, entry: Entry, record: Record, lines: Mapping[str, bytes]) -> None:
        """Make a commit, with the lines that it appends to source traces."""

    def rewrite(
        self,
        entry: Entry,
        record: Record,
        files: Mapping[str, bytes | None],
        leftovers: ErasedJobs,
        update_index: Callable[[], None] | None,
    ) -> None:
        """Make a commit that rewrites history, as `rewrite.commit` does on one machine."""

    def keep(self, path: str, data: bytes | None) -> None:
        """Write or delete a lasting file that is not part of any commit."""

    def restore(self, paths: Iterable[str]) -> None:
        """Undo whatever a person did to these files of the folder."""

    def download(self, root: Path) -> None:
        """Write the store with its history, as of one commit, into a new folder that is no cache."""

    def upload(self, root: Path, paths: Iterable[str]) -> None:
        """Replace the store by the history and these files of a folder that is no cache. It needs the lock."""

    def drop(self) -> None:
        """Remove the folder. Its next use fills it again."""

    def discard_snapshots(self) -> None:
        """Delete the copies of the index and the vectors from which other nodes start."""

    def delete(self) -> None:
        """Delete the store. Only a shadow store ever is."""
