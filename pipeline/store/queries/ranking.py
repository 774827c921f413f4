"""What recall needs to know about rows in order to rank them and to show them."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from afterturn.contracts.events import Source
from afterturn.contracts.memories import Memory
from afterturn.pipeline.store.catalog import BY_OWNER, IN_LIST, Catalog
from afterturn.pipeline.store.queries.time_bounds import Table, TimeBounds

_TIMES_REINFORCED: dict[Table, str] = {
    "memories": f"SELECT number, json_extract(body, '$.reinforced') FROM memories WHERE number {IN_LIST}",
    "messages": (
        "SELECT said.number, max(json_extract(memories.body, '$.reinforced')) FROM messages AS said "
        "JOIN evidence ON evidence.session = said.session AND message = said.id "
        f"JOIN memories ON memories.number = memory WHERE said.number {IN_LIST} GROUP BY said.number"
    ),
}


class MessageRow(NamedTuple):
    """A message's columns in the index. `index.sql` says what each means."""

    number: int
    session: str
    place: int
    asks: int
    role: str
    at: float
    speaker: str
    size: int
    dated: int


def message_rows_around(
    catalog: Catalog, numbers: list[int], before: int, after: int, bounds: TimeBounds
) -> list[MessageRow]:
    """These messages and their neighbours in their sessions, except those with no word to search."""
    condition, values = bounds.condition("messages")
    sql = (
        f"SELECT {', '.join(MessageRow._fields)} FROM messages WHERE number IN ("
        "SELECT other.number FROM messages AS seed JOIN messages AS other ON other.session = seed.session "
        f"AND other.place BETWEEN seed.place - ? AND seed.place + ? WHERE seed.number {IN_LIST}"
        f") AND size{condition}"
    )
    return [*map(MessageRow._make, catalog.query(sql, before, after, json.dumps(numbers), *values))]


def times_reinforced(catalog: Catalog, table: Table, numbers: Iterable[int]) -> dict[int, int]:
    """How often feedback confirmed each memory or, for a message, a memory that cites it."""
    # Spelled as in the partial index `reinforced_memories`. Most stores have none, and are spared the lookup.
    if not catalog.query(
        "SELECT 1 FROM memories WHERE json_extract(body, '$.reinforced') > 0 LIMIT 1"
    ).fetchone():
        return {}
    found = catalog.query(_TIMES_REINFORCED[table], json.dumps([*numbers]))
    return {number: times for number, times in found if times}


def all_numbers(catalog: Catalog, table: Table) -> list[int]:
    where = f"WHERE {BY_OWNER}" if catalog.hides_owners else ""
    numbers: list[int] = json.loads(
        catalog.query(f"SELECT json_group_array(number) FROM {table} {where}").fetchone()[0]
    )
    return numbers


def message_numbered(catalog: Catalog, number: int) -> Source | None:
    return next(iter(catalog.sources("number = ?", number)), None)


def memory_numbered(catalog: Catalog, number: int) -> Memory | None:
    return next(catalog.memories("number = ?", number), None)


def readable_messages(catalog: Catalog, session: str, first: int, last: int) -> list[Source]:
    """A span of a session, without system prompts and without text that tried to plant an instruction."""
    where = "session = ? AND place BETWEEN ? AND ? AND role != 'system' AND NOT planted ORDER BY place"
    return catalog.sources(where, session, first, last)


def message_with_ref(catalog: Catalog, ref: str) -> Source | None:
    """By the id that the block shows or, if only one message has it, by the id that its sender gave."""
    found = catalog.sources("ref = ? LIMIT 2", ref.lower()) or catalog.sources("id = ? LIMIT 2", ref)
    return found[0] if len(found) == 1 else None


def file_stamps(catalog: Catalog, memory_ids: Iterable[str]) -> dict[str, str]:
    """By path, the stamp that each memory's file had when the index last read it."""
    sql = f"SELECT path, stamp FROM memories JOIN files USING (path) WHERE id {IN_LIST}"
    return dict(catalog.query(sql, json.dumps(list(memory_ids))).fetchall())


def has_more_files_than(catalog: Catalog, count: int) -> bool:
    return catalog.query("SELECT 1 FROM files LIMIT 1 OFFSET ?", count).fetchone() is not None
