"""Comparing a question with the stored vectors. It only reads, and ignores vectors of another embedder."""

import os
import sqlite3
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from afterturn.contracts.errors import Unavailable
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.home.unwritable import is_writable
from afterturn.pipeline.reasoning.embedders.choice import choose_embedder
from afterturn.pipeline.recall.embeddings.read_only_vectors import ReadOnlyVectorFile
from afterturn.pipeline.recall.embeddings.vector_file import VectorFile
from afterturn.pipeline.recall.similarity import Nearness
from afterturn.pipeline.store.queries.embedding_texts import TextCursor
from afterturn.pipeline.store.store import Store

if TYPE_CHECKING:
    from afterturn.pipeline.recall.embeddings.matrix import VectorPositions

_QUERY_SECONDS = 5


@dataclass
class _Opened:
    identity: tuple[int, int | None]
    file: VectorFile
    positions: "VectorPositions | None" = None

    def __del__(self) -> None:
        self.file.close()  # Left alone, a connection keeps its files until the next garbage collection.


_opened: WeakKeyDictionary[Store, _Opened] = WeakKeyDictionary()


def nearness(store: Store, settings: Settings, text: str) -> Nearness | None:
    """None without an embedder, or while the store has no vectors from it. Raises `Unavailable` if it is down."""
    if not (choice := choose_embedder(settings)) or not text.strip() or not (opened := _open(store)):
        return None
    if not (header := opened.file.header()) or header.embedder != choice.identity:
        return None
    from afterturn.pipeline.recall.embeddings.matrix import Cosines, VectorPositions, vectors_of

    vectors = vectors_of(store.layout.vectors, header)
    try:
        rows = vectors.read(opened.file)
    except (sqlite3.DatabaseError, ValueError):
        raise Unavailable(f"{store.layout.vectors} cannot be read; if that lasts, delete it") from None
    if not len(rows):
        return None
    positions = opened.positions
    if not positions or positions.vectors is not vectors or positions.cursor.db is not store.index.db:
        positions = opened.positions = VectorPositions(TextCursor(store.index.db), vectors)
    positions.update(len(rows))
    query = choice.embed([text], min(_QUERY_SECONDS, settings.model_timeout))[0]
    if len(query) != rows.shape[1]:
        raise Unavailable("the embedder's vectors changed their size; the next commit has them made anew")
    return Cosines(positions, rows, query)


def _open(store: Store) -> _Opened | None:
    try:
        status = os.stat(store.layout.vectors)
    except FileNotFoundError:
        return None
    # A connection that writes nothing follows no change, so it serves only until the file is modified.
    can_write = is_writable(store.layout.private)
    identity = (status.st_ino, None if can_write else status.st_mtime_ns)
    if store not in _opened or _opened[store].identity != identity:
        _opened[store] = _Opened(identity, (VectorFile if can_write else ReadOnlyVectorFile)(store.layout))
    return _opened[store]
