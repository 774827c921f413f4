"""Paging through one user's memories and one session's messages."""

from afterturn.contracts.events import Source
from afterturn.contracts.memories import Memory
from afterturn.pipeline.store.catalog import ACTIVE, Catalog


def active_memories_of(catalog: Catalog, user: str, before: int, limit: int) -> list[tuple[int, Memory]]:
    """The user's own, also in a team's store. Newest first, with their row numbers."""
    sql = f"SELECT number, body FROM memories WHERE user = ? AND {ACTIVE} AND number < ? ORDER BY number DESC LIMIT ?"
    rows = catalog.query(sql, user, before, limit)
    return [(number, Memory.model_validate_json(body)) for number, body in rows]


def messages_from(catalog: Catalog, session: str, place: int, limit: int) -> list[Source]:
    """`session` is a session's key. Places have gaps where messages were erased."""
    return catalog.sources("session = ? AND place >= ? ORDER BY place LIMIT ?", session, place, limit)
