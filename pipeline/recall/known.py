"""What a reasoner may see of a store."""

from afterturn.contracts.memories import Memory
from afterturn.pipeline.recall.keywords import search_memories
from afterturn.pipeline.store.store import Store


class KnownMemories:
    def __init__(self, store: Store) -> None:
        self._catalog = store.catalog

    def search(self, query: str, limit: int) -> list[Memory]:
        return [memory for memory, _ in search_memories(self._catalog, query, limit)]

    def read(self, memory_id: str) -> Memory | None:
        memory = self._catalog.memory(memory_id)
        return memory if memory and memory.status != "quarantined" else None
