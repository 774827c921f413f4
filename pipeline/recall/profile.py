"""What holds whatever is asked: "Use pnpm" shares no word with "install the dependencies"."""

from afterturn.contracts.memories import Memory
from afterturn.pipeline.store.catalog import ACTIVE, Catalog

_ENTRIES = 12
# Spelled as in the partial index `standing_memories`, or SQLite would not use it.
_STANDING = (
    "(kind = 'instruction' OR kind = 'fact' AND json_extract(body, '$.label') IN ('preference', 'style'))"
)
_OF_USER = """(?1 IS NULL OR json_extract(body, '$.sources') IS NULL OR EXISTS (
    SELECT 1 FROM json_each(body, '$.sources') WHERE coalesce(json_extract(json_each.value, '$.user'), ?1) = ?1
))"""


def standing_profile(catalog: Catalog, user: str | None, limit: int = _ENTRIES) -> list[Memory]:
    """Instructions, then preferences; the newest of each first."""
    order = "ORDER BY kind = 'instruction' DESC, valid_from DESC LIMIT ?2"
    return list(catalog.memories(f"{ACTIVE} AND {_STANDING} AND {_OF_USER} {order}", user, limit))
