"""What holds whatever is asked: "Use pnpm" shares no word with "install the dependencies"."""

from afterturn.contracts.memories import Memory
from afterturn.pipeline.recall.withholding import Withholding
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.conflicts import start_of
from afterturn.pipeline.store.queries.ranking import newest_standing_memories

_ENTRIES = 12


def standing_profile(catalog: Catalog, limit: int = _ENTRIES) -> list[Memory]:
    """Instructions, then preferences; the newest of each first."""
    found = newest_standing_memories(catalog, limit)
    found += filter(_is_standing, catalog.active_only_here())
    found.sort(key=lambda memory: (memory.kind == "instruction", start_of(memory)), reverse=True)
    return [*Withholding(catalog).kept(found[:limit])]


def _is_standing(memory: Memory) -> bool:
    return memory.kind == "instruction" or (memory.kind == "fact" and memory.label in ("preference", "style"))
