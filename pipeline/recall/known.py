"""What a reasoner may see of a store."""

from afterturn.contracts.events import Source
from afterturn.contracts.memories import Memory
from afterturn.pipeline.recall.keywords import search_memories
from afterturn.pipeline.store.ownership import for_context
from afterturn.pipeline.store.store import Store


class KnownMemories:
    """Only those that may stand in a prompt about `source`."""

    def __init__(self, store: Store, source: Source) -> None:
        self._catalog = store.catalog.within(for_context(source, store.sharing))

    def search(self, query: str, limit: int) -> list[Memory]:
        return [self._catalog.as_seen(memory) for memory, _ in search_memories(self._catalog, query, limit)]

    def read(self, memory_id: str) -> Memory | None:
        memory = self._catalog.memory(memory_id)
        return self._catalog.as_seen(memory) if memory and memory.status != "quarantined" else None
