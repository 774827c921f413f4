"""The interface through which recall uses vectors, so that nothing imports numpy without an embedder."""

from typing import Protocol

from afterturn.pipeline.store.queries.time_bounds import Table


class Nearness(Protocol):
    """The cosine similarity of one text to a store's rows, which are named by their `number` in the index."""

    def top(self, table: Table, limit: int, among: list[int] | None = None) -> dict[int, float]:
        """The nearest rows, of all or of those `among`, best first."""

    def of(self, table: Table, numbers: list[int]) -> dict[int, float]:
        """Rows that still wait for their vector are left out."""

    def spread(self) -> tuple[float, float]:
        """The mean and standard deviation over the store's rows, or a sample of them."""
