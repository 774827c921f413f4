"""The same statement is stored once for each value of metadata that it came with. A block needs it only once."""

from afterturn.contracts.memories import Memory
from afterturn.pipeline.store.topics import wording


class Twins:
    def __init__(self) -> None:
        self._seen: set[tuple[object, ...]] = set()

    def has_seen(self, memory: Memory) -> bool:
        """Whether an earlier call was given a twin of this memory."""
        if not memory.metadata:
            return False
        statement = (wording(memory.text), memory.user, memory.status, memory.occurred_on, memory.pinned)
        seen = statement in self._seen
        self._seen.add(statement)
        return seen
