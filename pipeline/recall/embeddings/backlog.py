"""Embedding the texts of a store that have no vector yet. It takes no lock, and one failing text blocks no other."""

import itertools
import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from afterturn.contracts.errors import Unavailable
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.reasoning.embedders.choice import ConfiguredEmbedder, EmbeddingFailed, choose_embedder
from afterturn.pipeline.recall.embeddings.texts import text_key
from afterturn.pipeline.recall.embeddings.vector_file import Header, VectorFile, discard
from afterturn.pipeline.store.queries.embedding_texts import TextCursor
from afterturn.pipeline.store.store import Store

_BATCH = 128
_PROBE = "A memory of the day."
_SAME_MODEL_DISTANCE = 0.2
_REQUEST_SECONDS = 30
_LONGEST_OUTAGE_PAUSE = 30
_LONGEST_REFUSAL_PAUSE = 600


@dataclass
class _Queue:
    cursor: TextCursor
    epoch: str
    waiting: dict[int, str] = field(default_factory=dict)
    refused: dict[int, str] = field(default_factory=dict)
    cause: str = ""
    pause: float = 0
    due: float = 0


class Backlog:
    def __init__(self, settings: Settings, choice: ConfiguredEmbedder) -> None:
        self._choice = choice
        self._timeout = min(settings.model_timeout, _REQUEST_SECONDS)
        self._first_pause = max(settings.retry_seconds, 0.05)
        self._queues: WeakKeyDictionary[Store, _Queue] = WeakKeyDictionary()
        self._probe = b""
        self._outage, self._pause, self._due = "", 0.0, 0.0

    def step(self, store: Store) -> bool:
        """Embed one batch. True if no more wait. Raises `Unavailable` if what waits cannot be done now."""
        store.refresh()
        if not self._probe:
            self._reach()
        try:
            with closing(VectorFile(store.layout)) as file:
                return self._step(store, file)
        except sqlite3.DatabaseError as error:
            if not error.sqlite_errorname.startswith("SQLITE_CORRUPT"):
                raise
            discard(store.layout.vectors)
            raise Unavailable("its vectors or its index were damaged; the vectors are made anew") from None

    def _step(self, store: Store, file: VectorFile) -> bool:
        if not (header := file.header()) or not self._made(header):
            file.start(self._choice.identity, self._probe)
            return False
        queue = self._queues.get(store)
        if not queue or queue.cursor.db is not store.index.db or queue.epoch != header.epoch:
            queue = self._queues[store] = _Queue(TextCursor(store.index.db), header.epoch)
        fresh = {text_key(text): text for _, _, text in queue.cursor.fresh()}
        for key in file.held(fresh):
            del fresh[key]
        queue.waiting |= fresh
        if queue.refused and not queue.waiting and time.monotonic() >= queue.due:
            queue.waiting, queue.refused = queue.refused, {}
        batch = dict(itertools.islice(queue.waiting.items(), _BATCH))
        try:
            vectors = self._embed(batch, queue) if batch else {}
        except Unavailable as error:
            raise self._down(error) from None
        if any(len(vector) != len(self._probe) for vector in vectors.values()):
            raise self._down(Unavailable("the embedder's vectors changed their size"))
        refused = {key: text for key, text in batch.items() if key not in vectors}
        done = len(vectors) == len(queue.waiting) and not queue.refused
        if vectors or (done and header.offset != queue.cursor.offset):
            file.add(vectors, header.epoch, queue.cursor.offset if done else None)
        for key in batch:
            del queue.waiting[key]
        if refused:
            queue.refused |= refused
            queue.pause = min(2 * queue.pause or self._first_pause, _LONGEST_REFUSAL_PAUSE)
            queue.due = time.monotonic() + queue.pause
        if queue.refused and not queue.waiting:
            count = len(queue.refused)
            waits = "1 text waits for its vector" if count == 1 else f"{count:,} texts wait for their vectors"
            raise Unavailable(f"{waits}: {queue.cause}", queue.due - time.monotonic())
        if done:
            queue.pause = self._pause = 0
        return done

    def _embed(self, batch: dict[int, str], queue: _Queue) -> dict[int, bytes]:
        """Embed a batch. If it is refused, it is split in halves, unless the embedder refuses every text."""
        try:
            rows = self._choice.embed(list(batch.values()), self._timeout)
            return {key: row.tobytes() for key, row in zip(batch, rows, strict=True)}
        except EmbeddingFailed as error:
            queue.cause = str(error)
        self._choice.embed([_PROBE], self._timeout)
        if len(batch) == 1:
            return {}
        items, half = list(batch.items()), len(batch) // 2
        return self._embed(dict(items[:half]), queue) | self._embed(dict(items[half:]), queue)

    def _reach(self) -> None:
        if time.monotonic() < self._due:
            raise Unavailable(self._outage, self._due - time.monotonic())
        try:
            self._probe = self._choice.embed([_PROBE], self._timeout).tobytes()
        except Unavailable as error:
            raise self._down(error) from None

    def _down(self, error: Unavailable) -> Unavailable:
        """Pause after an outage. The pause applies to all stores, since they share the embedder."""
        self._probe, self._outage = b"", f"its vectors wait: {error}"
        self._pause = min(2 * self._pause or self._first_pause, _LONGEST_OUTAGE_PAUSE)
        pause = max(self._pause, error.retry_after or 0)
        self._due = time.monotonic() + pause
        return Unavailable(self._outage, pause)

    def _made(self, header: Header) -> bool:
        if header.embedder != self._choice.identity or len(header.probe) != len(self._probe):
            return False
        apart = np.frombuffer(header.probe, np.float32) - np.frombuffer(self._probe, np.float32)
        return bool(np.linalg.norm(apart) < _SAME_MODEL_DISTANCE)


def embed_backlog(store: Store, settings: Settings) -> None:
    """Embed everything now, in this process. Raises `Unavailable` if a text is left without a vector."""
    if choice := choose_embedder(settings):
        backlog = Backlog(settings, choice)
        while not backlog.step(store):
            continue
