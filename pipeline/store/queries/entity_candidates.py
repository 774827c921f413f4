"""Queries for merging entities, and for separating them again. Names are in normal form."""

import json
from datetime import datetime

from afterturn.contracts.events import Source
from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.search_terms import searchable
from afterturn.pipeline.store.catalog import IN_LIST, Catalog
from afterturn.pipeline.store.queries.full_text import rows_with_terms
from afterturn.pipeline.store.queries.time_bounds import TimeBounds


def newest_active(catalog: Catalog, limit: int) -> list[Memory]:
    return list(catalog.memories("status = 'active' ORDER BY number DESC LIMIT ?", limit))


def user_messages_after(catalog: Catalog, commit: int, limit: int) -> list[Source]:
    """The newest of the users' messages that were stored after the commit with this number."""
    row = catalog.query("SELECT at FROM commits WHERE number = ?", commit).fetchone()
    since = datetime.fromisoformat(row[0]).timestamp() if row else 0
    latest = "SELECT number FROM messages ORDER BY number DESC LIMIT ?"
    return catalog.sources(f"number IN ({latest}) AND role = 'user' AND stored > ?", limit, since)


def user_messages_with(catalog: Catalog, name: str, limit: int) -> list[Source]:
    """The newest of the users' messages that have all the words of a name."""
    terms = [[word] for word in searchable(name)]
    numbers = rows_with_terms(catalog, "user", terms, TimeBounds(), limit) if terms else []
    return catalog.sources(f"number {IN_LIST} ORDER BY number DESC", json.dumps(numbers))


def giving_alias(catalog: Catalog, alias: str, entity: str) -> list[Memory]:
    where = "number IN (SELECT memory FROM aliases WHERE alias = ? AND entity = ?)"
    return list(catalog.memories(where, alias, entity))


def replaced_ids_about(catalog: Catalog, names: list[str]) -> list[str]:
    """The memories about any of these subjects whose place another memory took."""
    sql = (
        f"SELECT id FROM memories WHERE subject {IN_LIST} AND json_extract(body, '$.superseded_by') NOT NULL"
    )
    return [row[0] for row in catalog.query(sql, json.dumps(names))]
