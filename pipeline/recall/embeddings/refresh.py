"""Keeping every store's vectors current. Stores take turns, a batch each; an unchanged one costs two `stat` calls."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass

import structlog

from afterturn.contracts.errors import AfterturnError, StoreDamaged, Unavailable
from afterturn.pipeline.home.disk import replace_file
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.reasoning.embedders.choice import ConfiguredEmbedder
from afterturn.pipeline.recall.embeddings.backlog import Backlog
from afterturn.pipeline.recall.embeddings.progress import EmbeddingFailure, Report, embedded, journal_size
from afterturn.pipeline.store import open_stores
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.queries.embedding_texts import indexed_journal_bytes
from afterturn.pipeline.store.stores import Stores

_SHARE_OF_A_CORE = 0.003
"""What looking at all stores may cost. Those that changed lately are looked at in every round."""
_LATELY_SECONDS = 60
_RETRY_SECONDS = 30

log = structlog.get_logger()


@dataclass
class _StoreState:
    layout: Layout
    stamp: object = None
    """Of the journal and the vectors, when they last agreed."""
    due: float = 0


class Rounds:
    def __init__(self, settings: Settings, choice: ConfiguredEmbedder) -> None:
        self._stores = Stores(settings)
        self._backlog = Backlog(settings, choice)
        self._identity = choice.identity
        self._report_path = ProcessRegistry(settings.home).sweeper_report
        self._report = Report(pid=os.getpid(), embedder=choice.identity)
        self._written = ""
        self._seen: dict[str, _StoreState] = {}
        self._lately: dict[str, float] = {}
        self._next_look = 0.0

    def run(self) -> bool:
        """One round. True if there is more to do at once."""
        now = time.monotonic()
        self._publish()
        if now >= self._next_look:
            self._look_at_all()
        self._lately = {
            n: at for n, at in self._lately.items() if n in self._seen and now - at < _LATELY_SECONDS
        }
        busy = False
        for name in list(self._lately):
            busy |= self._visit(name, self._seen[name])
        self._publish()
        return busy

    def _look_at_all(self) -> None:
        started, now = time.thread_time(), time.monotonic()
        self._seen = {
            name: self._seen.get(name) or _StoreState(Layout(self._stores.folder / name))
            for name in self._stores.cached_names()
        }
        self._lately |= {name: now for name, seen in self._seen.items() if seen.stamp != _stamp(seen.layout)}
        self._report.faults = {name: f for name, f in self._report.faults.items() if name in self._seen}
        self._next_look = now + (time.thread_time() - started) / _SHARE_OF_A_CORE

    def _visit(self, name: str, seen: _StoreState) -> bool:
        if (stamp := _stamp(seen.layout)) == seen.stamp:
            return False
        if not seen.layout.root.is_dir():
            return False  # A cache that was dropped is not fetched again for its vectors' sake.
        offset, fault = journal_size(seen.layout), self._report.faults.get(name)
        if fault and fault.offset == offset and time.monotonic() < seen.due:
            return False
        if embedded(seen.layout, self._identity, offset):
            if seen.stamp is None and not seen.due:
                del self._lately[name]  # It was only new to this process.
            seen.stamp = stamp
            self._report.faults.pop(name, None)
            return False
        seen.due = time.monotonic()
        try:
            with open_stores.holding_caches():
                done = self._step(name, offset)
        except Exception as error:  # noqa: BLE001 (the sweeper's boundary: no store may stop another)
            reason = str(error) if isinstance(error, AfterturnError) else f"unexpected {type(error).__name__}"
            pause = error.retry_after if isinstance(error, Unavailable) else None
            seen.due = time.monotonic() + (_RETRY_SECONDS if pause is None else pause)
            self._report.faults[name] = EmbeddingFailure(offset=offset, reason=reason)
            if not fault or fault.reason != reason:
                log.warning("cannot embed", store=name, reason=reason)
            return False
        self._report.faults.pop(name, None)
        return not done

    def _step(self, name: str, offset: int) -> bool:
        store = self._stores.open_as_is(name)
        at_rest = not store.layout.pending.exists()
        done = self._backlog.step(store)
        # Whoever waits for a part of the journal that can never be read must be told.
        if at_rest and indexed_journal_bytes(store.index.db) < offset:
            raise StoreDamaged("its journal ends in a broken line; see `afterturn verify`")
        return done

    def _publish(self) -> None:
        if (report := self._report.model_dump_json()) != self._written:
            with suppress(OSError):  # On a full disk, the next round tries again.
                replace_file(self._report_path, report.encode(), durable=False)
                self._written = report


def _stamp(layout: Layout) -> object:
    try:
        vectors = os.stat(layout.vectors).st_mtime_ns
    except OSError:
        vectors = 0
    return journal_size(layout), vectors
