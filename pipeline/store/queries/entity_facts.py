"""Lookups of memories by entity, for following chains of facts. Names are given in their normal form."""

import json
from collections.abc import Iterable, Iterator

from afterturn.contracts.memories import Memory
from afterturn.pipeline.store.catalog import IN_LIST, Catalog
from afterturn.pipeline.store.queries.time_bounds import TimeBounds


def known_entities(catalog: Catalog, names: Iterable[str]) -> list[str]:
    """Those of the names that are a memory's subject, are mentioned in a memory, or are an alias."""
    sql = (
        "SELECT value FROM json_each(?) AS phrase "
        "WHERE EXISTS (SELECT 1 FROM memories WHERE subject = phrase.value) "
        "OR EXISTS (SELECT 1 FROM mentions WHERE entity = phrase.value) "
        "OR EXISTS (SELECT 1 FROM aliases WHERE alias = phrase.value)"
    )
    return [row[0] for row in catalog.query(sql, json.dumps([*names]))]


def memories_about(catalog: Catalog, names: list[str], bounds: TimeBounds, limit: int) -> Iterator[Memory]:
    """The memories whose subject is one of the names, newest first."""
    return _newest(catalog, f"subject {IN_LIST}", names, bounds, limit)


def memories_mentioning(
    catalog: Catalog, names: list[str], bounds: TimeBounds, limit: int
) -> Iterator[Memory]:
    """The memories that mention one of the names, newest first."""
    return _newest(
        catalog, f"number IN (SELECT memory FROM mentions WHERE entity {IN_LIST})", names, bounds, limit
    )


def _newest(
    catalog: Catalog, where: str, names: list[str], bounds: TimeBounds, limit: int
) -> Iterator[Memory]:
    within, values = bounds.condition("memories")
    # What is sorted by is selected too, or SQLite would scan the whole of a view from past.py.
    sql = (
        f"SELECT body, valid_from, number FROM memories WHERE {where}{within} ORDER BY 2 DESC, 3 DESC LIMIT ?"
    )
    return (
        Memory.model_validate_json(row[0]) for row in catalog.query(sql, json.dumps(names), *values, limit)
    )
