"""Finding what a person said after a given time that may change what they had said before."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from afterturn.pipeline.reasoning.language.changes import ChangeHint
from afterturn.pipeline.store.catalog import BY_OWNER, IN_LIST, Catalog
from afterturn.pipeline.store.queries.full_text import highest_number, in_view, shows_few_rows
from afterturn.pipeline.store.queries.time_bounds import TimeBounds

_COLUMNS = "number, user, speaker, at, change"
_WITH_WORDS = (
    f"SELECT {_COLUMNS}, words FROM messages CROSS JOIN message_words ON number = message_words.rowid"
)
_NEWEST_ROWS = 150
"""Messages that are read for their words before the word lists are asked for older ones."""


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
    if not words:
        return []
    wanted = set(words)
    statements = f"change > 0 AND at >= ?{condition}"
    if shows_few_rows(catalog):
        sql = f"{_WITH_WORDS} WHERE {BY_OWNER} AND {statements} ORDER BY +number DESC"
        return _with_any(wanted, catalog.query(sql, since, *values), limit)
    # Looking up dozens of words is slow, and unless they are mostly other owners', the newest rows often suffice.
    first = highest_number(catalog, "messages") + 1 - (0 if catalog.hides_owners else _NEWEST_ROWS)
    sql = f"{_WITH_WORDS} WHERE number >= ? AND {statements} ORDER BY number DESC"
    found = _with_any(wanted, catalog.query(sql, first, since, *values), limit)
    if len(found) == limit or first <= 1:
        return found
    sql = (
        f"SELECT {_COLUMNS}, words FROM message_words CROSS JOIN messages ON number = message_words.rowid "
        f"WHERE message_words MATCH ? AND number < ? AND {statements} ORDER BY message_words.rowid DESC LIMIT ?"
    )
    match = in_view(catalog, " OR ".join(f'"{word}"' for word in words))
    older = catalog.query(sql, match, first, since, *values, limit - len(found))
    return [*found, *map(LaterRow._make, older)]


def _with_any(words: set[str], rows: sqlite3.Cursor, limit: int) -> list[LaterRow]:
    with closing(rows):
        matching = (row for row in rows if not words.isdisjoint(row["words"].split()))
        return [*map(LaterRow._make, islice(matching, limit))]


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
