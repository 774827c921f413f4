"""The stored memories that a reasoner may look up while it reads a message."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, zip_longest

from afterturn.contracts.events import Source
from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.relatedness import UnstoredStatements
from afterturn.pipeline.recall.withholding import Withholding
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.ownership import for_context
from afterturn.pipeline.store.queries.changeable import changeable_memories
from afterturn.pipeline.store.queries.full_text import search_memories
from afterturn.pipeline.store.retired import is_forgotten
from afterturn.pipeline.store.store import Store


class KnownMemories:
    """Only those that may stand in a prompt about `source`.

    `proposed` are the same owner's memories that await validation, oldest first.
    """

    def __init__(self, store: Store, source: Source, proposed: Sequence[Memory] = ()) -> None:
        self._store = store
        self._source = source
        self._day = source.at.date()
        self._proposed = UnstoredStatements(proposed)

    @cached_property
    def _catalog(self) -> Catalog:
        """Made on first use, since the built-in rules look nothing up."""
        return self._store.catalog.within(for_context(self._source, self._store.sharing)).unexpired()

    def search(self, query: str, limit: int) -> list[Memory]:
        """Active memories, best first. An empty query gives those that a statement is most likely to end."""
        if query:
            stored = [memory for memory, _ in search_memories(self._catalog, query, limit)]
        else:
            stored = changeable_memories(self._catalog, self._day, limit)
        # The two rankings have no common scale, so they take turns.
        in_turn = chain.from_iterable(zip_longest(self._proposed.search(query, limit), stored))
        return self._shown({memory.id: memory for memory in in_turn if memory}.values())[:limit]

    def read(self, memory_id: str) -> Memory | None:
        memory = self._catalog.memory(memory_id)
        if memory is None or memory.status == "quarantined" or is_forgotten(memory):
            return None
        return next(iter(self._shown([memory])), None)

    def _shown(self, memories: Iterable[Memory]) -> list[Memory]:
        withholding = Withholding(self._catalog)
        seen = map(self._catalog.as_seen, withholding.kept(memories))
        return [memory.but(sources=withholding.evidence(memory, memory.sources)) for memory in seen]
