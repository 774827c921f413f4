"""Finding what a person said after a given time that may change what they had said before."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from afterturn.pipeline.reasoning.language.changes import ChangeHint
from afterturn.pipeline.store.catalog import BY_OWNER, IN_LIST, Catalog
from afterturn.pipeline.store.queries.full_text import in_view, shows_few_rows
from afterturn.pipeline.store.queries.time_bounds import TimeBounds

_COLUMNS = "number, user, speaker, at, change"


class LaterRow(NamedTuple):
    number: int
    user: str | None
    speaker: str
    at: float
    change: int
    words: str
    """Its search words, with spaces between them."""


def rows_with_refs(catalog: Catalog, refs: Iterable[str]) -> dict[str, LaterRow]:
    """Those of the messages that are users', by ref. Their words are left out."""
    sql = f"SELECT ref, {_COLUMNS}, '' FROM messages WHERE ref {IN_LIST} AND role = 'user'"
    return {ref: LaterRow(*row) for ref, *row in catalog.query(sql, json.dumps([*refs]))}


def statements_with_words(
    catalog: Catalog, words: Sequence[str], since: float, bounds: TimeBounds, limit: int
) -> list[LaterRow]:
    """The newest of users' messages that state something and contain any of the words."""
    condition, values = bounds.condition("messages")
    if shows_few_rows(catalog):
        sql = (
            f"SELECT {_COLUMNS}, words FROM messages CROSS JOIN message_words ON number = message_words.rowid "
            f"WHERE {BY_OWNER} AND change > 0 AND at >= ?{condition} ORDER BY +number DESC"
        )
        rows = map(LaterRow._make, catalog.query(sql, since, *values))
        return [row for row in rows if not set(words).isdisjoint(row.words.split())][:limit]
    sql = (
        f"SELECT {_COLUMNS}, words FROM message_words CROSS JOIN messages ON number = message_words.rowid "
        f"WHERE message_words MATCH ? AND change > 0 AND at >= ?{condition} ORDER BY message_words.rowid DESC LIMIT ?"
    )
    match = " OR ".join(f'"{word}"' for word in words)
    return (
        [*map(LaterRow._make, catalog.query(sql, in_view(catalog, match), since, *values, limit))]
        if match
        else []
    )


def latest_changes(
    catalog: Catalog, hint: ChangeHint, since: float, bounds: TimeBounds, limit: int
) -> list[LaterRow]:
    """The newest of users' messages that report a change with this likelihood. Their words are left out."""
    condition, values = bounds.condition("messages")
    # `+change > 1` is spelled as in the partial index `reported_changes`, or SQLite would not use it.
    sql = (
        f"SELECT {_COLUMNS}, '' FROM messages "
        f"WHERE +change > 1 AND change = ? AND at >= ?{condition} ORDER BY at DESC, number DESC LIMIT ?"
    )
    return [
        LaterRow._make(row)
        for part in catalog.by_owner()
        for row in part.query(sql, hint, since, *values, limit)
    ]
