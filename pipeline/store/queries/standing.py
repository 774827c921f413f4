"""The memories that matter whatever is asked."""

import json
from collections.abc import Iterable

from afterturn.contracts.memories import Memory
from afterturn.pipeline.store.catalog import ACTIVE, IN_LIST, Catalog
from afterturn.pipeline.store.importance import Importance

# Spelled as in the partial indexes `standing_memories` and `standing_by_owner`, or SQLite would not use them.
_STANDING = f"{ACTIVE} AND +importance > 0 AND importance >= ?"
_MOST_COUNTED = 1_000
"""Counting stops here, so that it costs the same in any store."""


def most_important(catalog: Catalog, least: Importance, limit: int) -> list[Memory]:
    """Up to `limit` of each owner whom the catalog shows. Of equally important ones, the newest."""
    where = f"{_STANDING} ORDER BY importance DESC, valid_from DESC LIMIT ?"
    return [memory for part in catalog.by_owner() for memory in part.memories(where, least, limit)]


def standing_among(catalog: Catalog, least: Importance, numbers: Iterable[int]) -> list[Memory]:
    where = f"number {IN_LIST} AND {ACTIVE} AND +importance >= ?"
    return list(catalog.memories(where, json.dumps([*numbers]), least))


def count_standing(catalog: Catalog, least: Importance) -> int:
    sql = f"SELECT count(*) FROM (SELECT 1 FROM memories WHERE {_STANDING} LIMIT {_MOST_COUNTED})"
    return sum(part.query(sql, least).fetchone()[0] for part in catalog.by_owner())
