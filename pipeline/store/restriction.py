"""Rewrites a statement on the index so that it reads only some rows: by owner, by expiry and by filter.

A common table expression hides the table of the same name. SQLite folds it into the query, so the table's
indexes still serve, and the rows are left out before anything is ranked or counted.
"""

import re
from functools import lru_cache
from typing import NamedTuple

_OWNED_TABLES = re.compile(r"\b(?:messages|outcomes|speakers|memories|mentions|aliases|occurrences)\b")
_NUMBERED_PARAMETER = re.compile(r"\?(\d+)")
_LABEL_TABLES = {"messages": ("message_labels", "message"), "memories": ("memory_labels", "memory")}


class Restriction(NamedTuple):
    """Which conditions apply. Their values become a statement's first parameters, in this order."""

    owners: int | None
    """How many owners' rows are read. None for everyone's."""
    unexpired: bool = False
    """It takes the present, in Unix time."""
    kind: bool = False
    labels: int = 0
    first_label_is_rare: bool = False
    """A query may then start from the few rows that have it."""


@lru_cache(maxsize=1024)
def restricted(sql: str, schema: str, restriction: Restriction) -> str | None:
    """None if the statement reads no table that can be restricted."""
    if not (tables := dict.fromkeys(_OWNED_TABLES.findall(sql))):
        return None
    taken = (restriction.owners or 0) + restriction.unexpired + restriction.kind + restriction.labels
    visible = [
        f"{table} AS NOT MATERIALIZED "
        f"(SELECT * FROM {schema}.{table} AS shown WHERE {_conditions(table, schema, restriction)})"
        for table in tables
    ]
    if taken:
        # A bare `?` takes the number after the highest so far, and these tables may not have used them all.
        visible.append(f"last_parameter AS (SELECT ?{taken})")
    return f"WITH {', '.join(visible)} " + _NUMBERED_PARAMETER.sub(lambda n: f"?{int(n[1]) + taken}", sql)


def _conditions(table: str, schema: str, restriction: Restriction) -> str:
    conditions = []
    if restriction.owners is not None:
        conditions.append(f"owner IN ({', '.join(f'?{n + 1}' for n in range(restriction.owners))})")
    if table in _LABEL_TABLES:
        conditions += _on_rows(table, schema, restriction)
    elif table in ("mentions", "aliases") and (on_memory := _on_rows("memories", schema, restriction)):
        where = " AND ".join(["number = shown.memory", *on_memory])
        conditions.append(f"EXISTS (SELECT 1 FROM {schema}.memories WHERE {where})")
    return " AND ".join(conditions) or "1"


def _on_rows(table: str, schema: str, restriction: Restriction) -> list[str]:
    """The conditions, apart from the owner, on a row of `messages` or `memories`."""
    conditions, number = [], restriction.owners or 0
    if restriction.unexpired:
        conditions.append(f"coalesce(expires_at > ?{(number := number + 1)}, 1)")
    if restriction.kind:
        number += 1
        conditions.append(f"kind = ?{number}" if table == "memories" else "0")  # A message has no kind.
    labels, column = _LABEL_TABLES[table]
    for place in range(restriction.labels):
        labelled = f"FROM {schema}.{labels} WHERE label = ?{number + place + 1}"
        if place == 0 and restriction.first_label_is_rare:
            conditions.append(f"number IN (SELECT {column} {labelled})")
        else:
            conditions.append(f"EXISTS (SELECT 1 {labelled} AND {column} = number)")
    return conditions
