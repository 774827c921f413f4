"""Finding the messages and memories of a period, whatever their words. The newest come first."""

import json
from collections.abc import Iterable

from afterturn.pipeline.store.catalog import BY_OWNER, IN_LIST, Catalog
from afterturn.pipeline.store.queries.time_bounds import HAPPENED, Table, TimeBounds


def memories_that_happened(catalog: Catalog, period: TimeBounds, bounds: TimeBounds, limit: int) -> list[int]:
    """The memories that say that they happened in the period."""
    condition, values = bounds.condition("memories")
    # What is sorted by is selected too, or SQLite would scan the whole of a view from past.py.
    sql = (
        "SELECT number, valid_from FROM memories "
        f"WHERE number IN (SELECT memory FROM occurrences WHERE {HAPPENED}){condition} "
        "ORDER BY valid_from DESC LIMIT ?"
    )
    return [row[0] for row in catalog.query(sql, *period.days, *values, limit)]


def memories_said(catalog: Catalog, period: TimeBounds, bounds: TimeBounds, limit: int) -> list[int]:
    """The memories that date from the period, and give no other time at which they happened."""
    condition, values = bounds.condition("memories")
    sql = (
        "SELECT number, valid_from FROM memories WHERE valid_from BETWEEN ? AND ? "
        f"AND {BY_OWNER} "
        f"AND NOT EXISTS (SELECT 1 FROM occurrences WHERE memory = number){condition} "
        "ORDER BY valid_from DESC LIMIT ?"
    )
    return _newest(catalog, sql, [*period.seconds, *values], limit)


def messages_said(catalog: Catalog, period: TimeBounds, bounds: TimeBounds, limit: int) -> list[int]:
    """Users' messages only: the replies to them are their neighbours."""
    condition, values = bounds.condition("messages")
    sql = (
        f"SELECT number, at FROM messages WHERE at BETWEEN ? AND ? AND {BY_OWNER} AND role = 'user'{condition} "
        "ORDER BY at DESC LIMIT ?"
    )
    return _newest(catalog, sql, [*period.seconds, *values], limit)


def _newest(catalog: Catalog, sql: str, values: list[object], limit: int) -> list[int]:
    """Ask each owner's rows for their numbers and times, and merge the answers."""
    rows = [row for part in catalog.by_owner() for row in part.query(sql, *values, limit)]
    return [number for number, _ in sorted(rows, key=lambda row: -row[1])[:limit]]


def messages_cited_by(catalog: Catalog, memories: Iterable[int]) -> list[int]:
    sql = (
        "SELECT number FROM evidence CROSS JOIN messages ON messages.session = evidence.session AND id = message "
        f"WHERE memory {IN_LIST}"
    )
    return [row[0] for row in catalog.query(sql, json.dumps([*memories]))]


def within(catalog: Catalog, table: Table, numbers: Iterable[int], bounds: TimeBounds) -> list[int]:
    """Those of the rows that are within the bounds."""
    condition, values = bounds.condition(table)
    sql = f"SELECT number FROM {table} WHERE number {IN_LIST}{condition}"
    return [row[0] for row in catalog.query(sql, json.dumps([*numbers]), *values)]
