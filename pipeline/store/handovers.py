"""Handovers between jobs on one machine: files in staging. They are not fsynced, since they can be made again."""

import os
from collections.abc import Iterable

from afterturn.pipeline.home.disk import read_file, write_file, writing_to
from afterturn.pipeline.store.layout import Layout


class HandoverFiles:
    def __init__(self, layout: Layout) -> None:
        self._folder = layout.staging

    def save(self, job: str, data: bytes) -> None:
        with writing_to(self._folder):
            self._folder.mkdir(0o700, exist_ok=True)
            write_file(self._path(job), data, durable=False)

    def load(self, job: str) -> bytes | None:
        return read_file(self._path(job))

    def stamp(self, job: str) -> object:
        try:
            status = os.stat(self._path(job))
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size

    def delete(self, jobs: Iterable[str]) -> None:
        for job in jobs:
            (self._folder / f"{job}.json").unlink(missing_ok=True)

    def _path(self, job: str) -> str:
        return f"{self._folder}/{job}.json"
