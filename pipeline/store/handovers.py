"""Handovers between jobs on one machine: files in staging. They are not fsynced, since they can be made again."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress

from afterturn.pipeline.home.disk import read_file, write_file, writing_to
from afterturn.pipeline.store.layout import Layout


class HandoverFiles:
    def __init__(self, layout: Layout) -> None:
        self._folder = layout.staging

    def save(self, by_job: Mapping[str, bytes]) -> None:
        with writing_to(self._folder):
            self._folder.mkdir(0o700, exist_ok=True)
            for job, data in by_job.items():
                write_file(self._path(job), data, durable=False)

    def load(self, jobs: Iterable[str]) -> dict[str, bytes]:
        return {job: data for job in jobs if (data := read_file(self._path(job))) is not None}

    def stamps(self, jobs: Iterable[str]) -> dict[str, object]:
        stamps: dict[str, object] = {}
        for job in jobs:
            with suppress(FileNotFoundError):
                status = os.stat(self._path(job))
                stamps[job] = status.st_ino, status.st_mtime_ns, status.st_size
        return stamps

    def delete(self, jobs: Iterable[str]) -> None:
        for job in jobs:
            (self._folder / f"{job}.json").unlink(missing_ok=True)

    def _path(self, job: str) -> str:
        return f"{self._folder}/{job}.json"
