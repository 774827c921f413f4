"""The memories that a later statement may end."""

from datetime import date

from afterturn.contracts.memories import Memory
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.layout import MessageKey

_NEWEST_READ = 2_000
"""How many memories are looked at, so that the lookup stays fast in a large store."""


def changeable_memories(catalog: Catalog, day: date, limit: int) -> list[Memory]:
    """Tasks, instructions, and values of which a subject has one, that had not expired by `day`. Newest first."""
    sql = (
        "SELECT body FROM (SELECT * FROM memories ORDER BY number DESC LIMIT ?) "
        "WHERE status = 'active' AND (expires IS NULL OR expires >= ?) "
        "AND (kind IN ('task', 'instruction') OR json_extract(body, '$.single')) ORDER BY number DESC LIMIT ?"
    )
    rows = catalog.query(sql, _NEWEST_READ, day.isoformat(), limit)
    return [Memory.model_validate_json(body) for (body,) in rows]


def memories_citing(catalog: Catalog, message: MessageKey) -> list[Memory]:
    """The memories, of any status, that rest on this message."""
    citing = "number IN (SELECT memory FROM evidence WHERE session = ? AND message = ?)"
    return list(catalog.memories(citing, *message))
