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
from afterturn.pipeline.recall.embeddings.vector_file import Header, VectorFile
from afterturn.pipeline.recall.similarity import Nearness
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.queries.embedding_texts import TextCursor
from afterturn.pipeline.store.store import Store

if TYPE_CHECKING:
    from afterturn.pipeline.reasoning.embedders.choice import Matrix
    from afterturn.pipeline.recall.embeddings.matrix import VectorPositions

_QUERY_SECONDS = 5
_FEW_ROWS = 200
"""A reader who sees no more rows has their vectors read from the file, which takes about a millisecond."""
_SAMPLE = 256
"""How many vectors stand for the store when telling how near a text usually is to a question."""


@dataclass
class _Opened:
    identity: tuple[int, int | None]
    file: VectorFile
    positions: "VectorPositions | None" = None
    sample: "tuple[tuple[str, range], Matrix] | None" = None
    """With the epoch and the numbers that it was read for."""

    def __del__(self) -> None:
        self.file.close()  # Left alone, a connection keeps its files until the next garbage collection.


_opened: WeakKeyDictionary[Store, _Opened] = WeakKeyDictionary()


def nearness(store: Store, settings: Settings, text: str, seen: Catalog | None = None) -> Nearness | None:
    """None without an embedder, or while the store has no vectors from it. Raises `Unavailable` if it is down.

    `seen` is the reader's catalog. The cost then follows what that shows.
    """
    if not (choice := choose_embedder(settings)) or not text.strip() or not (opened := _open(store)):
        return None
    if not (header := opened.file.header()) or header.embedder != choice.identity:
        return None
    from afterturn.pipeline.recall.embeddings.few_rows import FewCosines
    from afterturn.pipeline.recall.embeddings.matrix import Cosines

    try:
        if not (highest := opened.file.highest_number()):
            return None
        query = choice.embed([text], min(_QUERY_SECONDS, settings.model_timeout))[0]
        if query.nbytes != len(header.probe):
            raise Unavailable("the embedder's vectors changed their size; the next commit has them made anew")
        sample = None
        if seen and seen.hides_owners:
            sample = _sample(opened, header, highest, len(query))
            if sum(seen.row_counts.values()) <= _FEW_ROWS:
                return FewCosines(seen.of_owners(), opened.file, sample, query)
        return Cosines(*_in_memory(store, opened, header), query, sample)
    except (sqlite3.DatabaseError, ValueError):
        raise Unavailable(f"{store.layout.vectors} cannot be read; if that lasts, delete it") from None


def _in_memory(store: Store, opened: _Opened, header: Header) -> tuple["VectorPositions", "Matrix"]:
    """All of the store's vectors, and the row of the index that each belongs to."""
    from afterturn.pipeline.recall.embeddings.matrix import VectorPositions, vectors_of

    vectors = vectors_of(store.layout.vectors, header)
    rows, positions = vectors.read(opened.file), opened.positions
    if not positions or positions.vectors is not vectors or positions.cursor.db is not store.index.db:
        positions = opened.positions = VectorPositions(TextCursor(store.index.db), vectors)
    positions.update(len(rows))
    return positions, rows


def _sample(opened: _Opened, header: Header, highest: int, width: int) -> "Matrix":
    """Vectors from all over the store. They are read again only when the store has grown enough to matter."""
    from afterturn.pipeline.recall.embeddings.few_rows import as_matrix

    numbers = range(1, highest + 1, max(highest // _SAMPLE, 1))[:_SAMPLE]
    if not opened.sample or opened.sample[0] != (header.epoch, numbers):
        opened.sample = (header.epoch, numbers), as_matrix(opened.file.at_or_after(numbers), width)
    return opened.sample[1]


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
