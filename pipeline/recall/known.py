"""The stored memories that a reasoner may look up while it reads a message."""

from collections.abc import Iterable

from afterturn.contracts.events import Source
from afterturn.contracts.memories import Memory
from afterturn.pipeline.recall.withholding import Withholding
from afterturn.pipeline.store.ownership import for_context
from afterturn.pipeline.store.queries.full_text import search_memories
from afterturn.pipeline.store.retired import is_forgotten
from afterturn.pipeline.store.store import Store


class KnownMemories:
    """Only those that may stand in a prompt about `source`."""

    def __init__(self, store: Store, source: Source) -> None:
        self._catalog = store.catalog.within(for_context(source, store.sharing))

    def search(self, query: str, limit: int) -> list[Memory]:
        return self._shown(memory for memory, _ in search_memories(self._catalog, query, limit))

    def read(self, memory_id: str) -> Memory | None:
        memory = self._catalog.memory(memory_id)
        if memory is None or memory.status == "quarantined" or is_forgotten(memory):
            return None
        return next(iter(self._shown([memory])), None)

    def _shown(self, memories: Iterable[Memory]) -> list[Memory]:
        withholding = Withholding(self._catalog)
        seen = map(self._catalog.as_seen, withholding.kept(memories))
        return [memory.but(sources=withholding.evidence(memory, memory.sources)) for memory in seen]
