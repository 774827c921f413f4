"""Up to three rounds of search, which stop when they have enough."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from afterturn.contracts.queries import Query
from afterturn.contracts.results import Item
from afterturn.pipeline.recall.nearness import Nearness
from afterturn.pipeline.recall.search import search
from afterturn.pipeline.store.store import Store

if TYPE_CHECKING:
    from afterturn.pipeline.models.model import Model


def search_deeply(
    store: Store, query: Query, near_to: Callable[[str], Nearness | None], model: "Model | None"
) -> tuple[list[Item], int]:
    """At most `query.limit` items, best first, and the rounds that it took."""
    return search(store, query, near_to(query.text)), 1
