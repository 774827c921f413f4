"""Dealing with a fact that has changed many times, without reading each of its versions."""

import json
from collections.abc import Iterable

from afterturn.contracts.memories import Memory
from afterturn.pipeline.store.catalog import IN_LIST, Catalog
from afterturn.pipeline.store.queries.time_bounds import Table

_REPLACED = (
    "old.status = 'superseded' AND old.key != '' AND old.valid_to <= ?2 "
    # To a reader who cannot see what replaced it, it still holds.
    "AND EXISTS (SELECT 1 FROM memories WHERE id = json_extract(old.body, '$.superseded_by'))"
)
_LISTED = IN_LIST.replace("?", "?1")
_TOPICS: dict[Table, str] = {
    "memories": f"SELECT number, owner, key FROM memories AS old WHERE number {_LISTED} AND {_REPLACED}",
    "messages": (
        "SELECT said.number, old.owner, old.key FROM messages AS said "
        "CROSS JOIN evidence ON evidence.session = said.session AND message = said.id "
        f"CROSS JOIN memories AS old ON old.number = memory WHERE said.number {_LISTED} GROUP BY said.number "
        f"HAVING count(*) = 1 AND {_REPLACED} AND EXISTS (SELECT 1 FROM json_each(old.body, '$.sources') AS cited "
        "WHERE json_extract(cited.value, '$.quote') = json_extract(said.body, '$.content'))"
    ),
}


def replaced_topics(
    catalog: Catalog, table: Table, numbers: Iterable[int], moment: float
) -> dict[int, tuple[str, str]]:
    """The owner and topic of each row that says nothing but a value which had been replaced by that moment."""
    rows = catalog.query(_TOPICS[table], json.dumps([*numbers]), moment)
    return {number: (owner, key) for number, owner, key in rows}


def last_replaced(catalog: Catalog, owner: str, key: str, moment: float) -> Memory | None:
    """Of an owner's memories on a topic, the one that had been replaced most recently at that moment."""
    where = (
        "key = ? AND owner = ? AND valid_to <= ? AND status = 'superseded' "
        "ORDER BY valid_to DESC, number DESC LIMIT 1"
    )
    return next(catalog.memories(where, key, owner, moment), None)


def messages_that_replaced(catalog: Catalog, numbers: Iterable[int]) -> set[int]:
    """Those of the messages that gave a memory which took another's place."""
    sql = (
        "SELECT said.number FROM messages AS said "
        "CROSS JOIN evidence ON evidence.session = said.session AND message = said.id "
        f"CROSS JOIN memories ON memories.number = memory WHERE said.number {IN_LIST} "
        "AND status IN ('active', 'superseded') AND json_array_length(memories.body, '$.supersedes')"
    )
    return {number for (number,) in catalog.query(sql, json.dumps([*numbers]))}
