"""A store's vectors in memory: read once for each process, and after that only what was added."""

import threading
from collections import OrderedDict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from afterturn.pipeline.recall.embeddings.texts import text_key
from afterturn.pipeline.recall.embeddings.vector_file import Header, VectorFile
from afterturn.pipeline.store.queries.embedding_texts import TextCursor, memory_texts
from afterturn.pipeline.store.queries.time_bounds import Table

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from afterturn.pipeline.reasoning.embedders.choice import Matrix

_KEPT = 32
_READ_AT_ONCE = 4096
_NONE = -1

_guard = threading.Lock()
_kept: OrderedDict[Path, "Vectors"] = OrderedDict()


class Vectors:
    """The vectors of one store, shared by threads. Rows are only appended, so slices stay valid."""

    def __init__(self, header: Header) -> None:
        self.epoch = header.epoch
        self.places: dict[int, int] = {}
        """The row of each text's key."""
        self._room = np.empty((0, len(header.probe) // 4), np.float32)
        self._number = 0
        self._guard = threading.Lock()

    def read(self, file: VectorFile) -> "Matrix":
        with self._guard:
            found = file.after(self._number)
            while rows := found.fetchmany(_READ_AT_ONCE):
                start, end, width = len(self.places), len(self.places) + len(rows), self._room.shape[1]
                if end > len(self._room):
                    room = np.empty((2 * end, width), np.float32)
                    room[:start] = self._room[:start]
                    self._room = room
                added = np.frombuffer(b"".join(row["vector"] for row in rows), np.float32)
                self._room[start:end] = added.reshape(len(rows), width)
                self.places.update((row["key"], place) for place, row in enumerate(rows, start))
                self._number = rows[-1]["number"]
            return self._room[: len(self.places)]


def vectors_of(path: Path, header: Header) -> Vectors:
    with _guard:
        if path not in _kept or _kept[path].epoch != header.epoch:
            _kept[path] = Vectors(header)
        _kept.move_to_end(path)
        if len(_kept) > _KEPT:
            _kept.popitem(last=False)
        return _kept[path]


class VectorPositions:
    """Which vector belongs to each row of an index."""

    def __init__(self, cursor: TextCursor, vectors: Vectors) -> None:
        self.cursor = cursor
        self.vectors = vectors
        self.places = {table: np.full(0, _NONE) for table in ("messages", "memories")}
        """By table and then by number; negative where there is no vector."""
        self._unplaced: dict[tuple[Table, int], int] = {}
        self._count = 0

    def update(self, count: int) -> None:
        """Use the first `count` vectors."""
        fresh = {(table, number): text_key(text) for table, number, text in self.cursor.fresh()}
        self._unplaced |= fresh
        for (table, number), key in (fresh if count == self._count else dict(self._unplaced)).items():
            if number >= len(self.places[table]):
                self.places[table] = np.append(
                    self.places[table], np.full(number // 4 + 1 + number - len(self.places[table]), _NONE)
                )
            place = self.vectors.places.get(key, count)
            self.places[table][number] = place if place < count else _NONE
            if place < count:
                del self._unplaced[table, number]
        self._count = count

    def check_memories(self, numbers: list[int]) -> bool:
        """Correct these memories' positions after hand edits, which no commit announces. False if any was wrong."""
        texts, places, right = memory_texts(self.cursor.db, numbers), self.places["memories"], True
        for number in numbers:
            place = self.vectors.places.get(text_key(texts[number]), _NONE) if number in texts else _NONE
            if (place := place if place < self._count else _NONE) != places[number]:
                places[number], right = place, False
        return right


class Cosines:
    """The `Nearness` of one query.

    For a reader who sees only a part of the store, give a `sample` of its vectors. The spread is then the
    sample's, and only the rows that are asked about are compared.
    """

    def __init__(
        self, positions: VectorPositions, rows: "Matrix", query: "Matrix", sample: "Matrix | None" = None
    ) -> None:
        self._placement, self._rows, self._query = positions, rows, query
        cosines = (rows if sample is None else sample) @ query
        self._all = cosines if sample is None else None
        self._spread = spread_of(cosines)

    def _placed(self, table: Table, among: list[int] | None) -> tuple["NDArray[np.int64]", "Matrix"]:
        """Those of the numbers that have a vector, and their cosines."""
        places = self._placement.places[table]
        numbers = np.arange(len(places)) if among is None else np.array(among, np.int64)
        numbers = numbers[(numbers >= 0) & (numbers < len(places))]
        numbers = numbers[(places[numbers] >= 0) & (places[numbers] < len(self._rows))]
        places = places[numbers]
        return numbers, self._rows[places] @ self._query if self._all is None else self._all[places]

    def top(self, table: Table, limit: int, among: list[int] | None = None) -> dict[int, float]:
        while True:
            numbers, cosines = self._placed(table, among)
            best = (
                np.argpartition(-cosines, limit)[:limit] if limit < len(numbers) else np.arange(len(numbers))
            )
            best = best[np.argsort(-cosines[best], kind="stable")]
            found = dict(zip(numbers[best].tolist(), cosines[best].tolist(), strict=True))
            if table == "messages" or self._placement.check_memories(list(found)):
                return found

    def of(self, table: Table, numbers: list[int]) -> dict[int, float]:
        if table == "memories":
            self._placement.check_memories(
                [n for n in numbers if 0 <= n < len(self._placement.places[table])]
            )
        placed, cosines = self._placed(table, numbers)
        return dict(zip(placed.tolist(), cosines.tolist(), strict=True))

    def spread(self) -> tuple[float, float]:
        return self._spread


def spread_of(cosines: "Matrix") -> tuple[float, float]:
    """Their mean and standard deviation. (0, 1) if they are all equal."""
    deviation = float(cosines.std())
    return (float(cosines.mean()), deviation) if deviation > 1e-6 else (0.0, 1.0)
