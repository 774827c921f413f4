"""How far embedding has got, as the sweeper reports it to other processes that wait for it."""

import itertools
import os
from collections.abc import Iterable
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from afterturn.contracts.errors import DiskUnavailable
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.processes import SWEEPER, ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.reasoning.embedders.choice import choose_embedder
from afterturn.pipeline.recall.embeddings.vector_file import read_header
from afterturn.pipeline.store import open_stores
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.stores import Stores

_MOST_FAULTS = 5


class EmbeddingFailure(BaseModel):
    offset: int
    """How much of the store's journal the failed attempt took in."""
    reason: str


class Report(BaseModel):
    pid: int = 0
    embedder: str | None = None
    faults: dict[str, EmbeddingFailure] = {}


def journal_size(layout: Layout) -> int:
    try:
        return os.stat(layout.journal).st_size
    except OSError:
        return 0


def embedded(layout: Layout, embedder: str | None, offset: int) -> bool:
    """Whether every text in that much of the journal has a vector from this embedder."""
    with suppress(DiskUnavailable):
        header = read_header(layout)
        return header is not None and header.embedder == embedder and header.offset >= offset
    return False


class Progress:
    def __init__(self, settings: Settings, presence: ProcessRegistry) -> None:
        self._folder = settings.home / "stores"
        self._presence = presence
        self._database = database_of(settings)
        self._caches = Stores(settings) if self._database else None
        choice = choose_embedder(settings)
        self._embedder = choice.identity if choice else None

    def targets(self, stores: Iterable[str]) -> dict[str, int]:
        """The current journal sizes. A wait is for these, so that later commits do not prolong it."""
        if not (self._embedder or self._report().embedder):
            return {}
        return {name: self._current_size(name) for name in stores} if self._may_embed() else {}

    def _current_size(self, name: str) -> int:
        if self._caches:
            # Each node has its own vectors, and its sweeper embeds only what has reached its cache.
            with open_stores.borrowing():
                self._caches.find(name)
        return journal_size(Layout(self._folder / name))

    def _may_embed(self) -> bool:
        """Whether a sweeper runs here, or is about to. A wait starts one, unless other nodes have the workers."""
        if self._database is None or SWEEPER not in self._presence.missing():
            return True
        from afterturn.pipeline.home.nodes import has_all_workers

        return locks.holder(self._presence.on_demand) is not None or not has_all_workers(self._database)

    def reached(self, targets: dict[str, int]) -> bool:
        """Takes out of `targets` each store that is embedded, or for which the embedder has failed."""
        if not (targets and self._may_embed()):
            return True
        report = self._report()
        running = self._runs(report)
        if not (embedder := report.embedder if running else self._embedder):
            return True
        for name, target in list(targets.items()):
            layout = Layout(self._folder / name)
            offset = min(target, journal_size(layout))  # A commit that was under way may have been undone.
            failed = running and name in report.faults and report.faults[name].offset >= offset
            if layout.root.is_dir() and not failed and not embedded(layout, embedder, offset):
                return False
            del targets[name]
        return True

    def problems(self, store: str | None = None, *, past: bool = False) -> list[str]:
        """With `past`, also what a sweeper that has since stopped left undone."""
        report = self._report()
        if not (report.faults or self._embedder):
            return []
        if not self._runs(report) and not (past and report.embedder == self._embedder):
            return []
        standing = (
            f"store {name}: {fault.reason}"
            for name, fault in report.faults.items()
            if store in (None, name)
            and not embedded(Layout(self._folder / name), report.embedder, fault.offset)
        )
        found = list(itertools.islice(standing, _MOST_FAULTS))
        if self._embedder and report.embedder != self._embedder:
            found.insert(0, "the workers were started with another AFTERTURN_EMBEDDER or none; restart them")
        return found

    def _runs(self, report: Report) -> bool:
        return any(p.role == SWEEPER and p.pid == report.pid > 0 for p in self._presence.processes())

    def _report(self) -> Report:
        try:
            return Report.model_validate_json(read_file(self._presence.sweeper_report) or b"{}")
        except ValidationError:
            return Report()
