"""What holds whatever is asked: "Use pnpm" shares no word with "install the dependencies"."""

from afterturn.contracts.memories import Memory
from afterturn.contracts.queries import Query
from afterturn.pipeline.recall.scope import Scope, Standing
from afterturn.pipeline.store.catalog import ACTIVE, Catalog
from afterturn.pipeline.store.rivalry import start_of

_ENTRIES = 12
_MOST_SHARED = 50
# Spelled as in the partial indexes `standing_memories` and `once_shared`, or SQLite would not use them.
_ONCE_SHARED = "status = 'superseded' AND json_array_length(body, '$.sources') > 1"
_STANDING = (
    "(kind = 'instruction' OR kind = 'fact' AND json_extract(body, '$.label') IN ('preference', 'style'))"
)
_OF_USER = """(?1 IS NULL OR json_extract(body, '$.sources') IS NULL OR EXISTS (
    SELECT 1 FROM json_each(body, '$.sources') WHERE coalesce(json_extract(json_each.value, '$.user'), ?1) = ?1
))"""


def standing_profile(catalog: Catalog, user: str | None, limit: int = _ENTRIES) -> list[Memory]:
    """Instructions, then preferences; the newest of each first."""
    order = "ORDER BY kind = 'instruction' DESC, valid_from DESC LIMIT ?2"
    found = list(catalog.memories(f"{ACTIVE} AND {_STANDING} AND {_OF_USER} {order}", user, limit))
    if user is None:
        return found
    # What several users had said still holds for the others, once one of them has changed their mind.
    scope = Scope(catalog, Query(text="", user=user))
    shared = catalog.memories(f"{_ONCE_SHARED} AND {_STANDING} AND {_OF_USER} {order}", user, _MOST_SHARED)
    found += [memory for memory in shared if scope.standing(memory) is Standing.HOLDS]
    return sorted(found, key=lambda memory: (memory.kind == "instruction", start_of(memory)), reverse=True)[
        :limit
    ]
