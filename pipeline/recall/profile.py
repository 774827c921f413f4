"""What holds whatever is asked: "Use pnpm" shares no word with "install the dependencies"."""

from afterturn.contracts.memories import Memory
from afterturn.pipeline.recall.withholding import Withholding
from afterturn.pipeline.store.catalog import ACTIVE, Catalog
from afterturn.pipeline.store.conflicts import start_of
from afterturn.pipeline.store.ownership import View

_ENTRIES = 12
# Spelled as in the partial indexes `standing_memories` and `standing_by_owner`, or SQLite would not use them.
_STANDING = (
    "(kind = 'instruction' OR kind = 'fact' AND json_extract(body, '$.label') IN ('preference', 'style'))"
)


def standing_profile(catalog: Catalog, limit: int = _ENTRIES) -> list[Memory]:
    """Instructions, then preferences; the newest of each first."""
    where = f"{ACTIVE} AND {_STANDING} ORDER BY kind = 'instruction' DESC, valid_from DESC LIMIT ?"
    owners = catalog.view.owners
    # One owner at a time, because the index holds each owner's memories in this order.
    parts = [catalog] if owners is None else [catalog.within(View((owner,))) for owner in owners]
    found = [memory for part in parts for memory in part.memories(where, limit)]
    found += filter(_is_standing, catalog.active_only_here())
    found.sort(key=lambda memory: (memory.kind == "instruction", start_of(memory)), reverse=True)
    return [*Withholding(catalog).kept(found[:limit])]


def _is_standing(memory: Memory) -> bool:
    return memory.kind == "instruction" or (memory.kind == "fact" and memory.label in ("preference", "style"))
