"""Comparing a question with the few rows that one reader may see, without loading the store's other vectors."""

from typing import TYPE_CHECKING

import numpy as np

from afterturn.pipeline.recall.embeddings.matrix import spread_of
from afterturn.pipeline.recall.embeddings.texts import text_key
from afterturn.pipeline.recall.embeddings.vector_file import VectorFile
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.queries.embedding_texts import visible_texts
from afterturn.pipeline.store.queries.time_bounds import Table

if TYPE_CHECKING:
    from afterturn.pipeline.reasoning.embedders.choice import Matrix


def as_matrix(vectors: list[bytes], width: int) -> "Matrix":
    return np.frombuffer(b"".join(vectors), np.float32).reshape(len(vectors), width)


class FewCosines:
    """The `Nearness` of one query. So few rows have no telling spread, so that of `sample` is used."""

    def __init__(self, catalog: Catalog, file: VectorFile, sample: "Matrix", query: "Matrix") -> None:
        keys = {(table, number): text_key(text) for table, number, text in visible_texts(catalog)}
        vectors = file.with_keys(keys.values())
        cosines = dict(
            zip(vectors, (as_matrix([*vectors.values()], len(query)) @ query).tolist(), strict=True)
        )
        self._cosines: dict[Table, dict[int, float]] = {"messages": {}, "memories": {}}
        for (table, number), key in keys.items():
            if key in cosines:
                self._cosines[table][number] = cosines[key]
        self._spread = spread_of(sample @ query)

    def top(self, table: Table, limit: int, among: list[int] | None = None) -> dict[int, float]:
        cosines = self._cosines[table] if among is None else self.of(table, among)
        return dict(sorted(cosines.items(), key=lambda found: -found[1])[:limit])

    def of(self, table: Table, numbers: list[int]) -> dict[int, float]:
        cosines = self._cosines[table]
        return {number: cosines[number] for number in numbers if number in cosines}

    def spread(self) -> tuple[float, float]:
        return self._spread
