"""Finding events by the messages that they brought. Pass a catalog that hides what has expired."""

import json
from collections.abc import Iterable

from afterturn.contracts.event_history import EventSearch
from afterturn.contracts.events import Source
from afterturn.pipeline.store.catalog import IN_LIST, Catalog
from afterturn.pipeline.store.layout import name_key

Position = tuple[float, str]
"""An event's place among search results: the Unix time of its last matching message, and its key."""


def matching_events(catalog: Catalog, search: EventSearch, before: Position, limit: int) -> list[Position]:
    """Newest first."""
    where, values = _conditions(search)
    # The unary `+` keeps SQLite from reading every message in the order of events to spare itself a sort.
    sql = (
        f"SELECT max(at) AS said, event FROM messages WHERE +event != '' AND {where} GROUP BY +event "
        "HAVING (said, event) < (?, ?) ORDER BY said DESC, event DESC LIMIT ?"
    )
    return [(said, event) for said, event in catalog.query(sql, *values, *before, limit)]


def events_starting_with(catalog: Catalog, prefix: str, limit: int) -> list[str]:
    sql = "SELECT DISTINCT event FROM messages WHERE event >= ?1 AND event < ?1 || 'g' LIMIT ?2"
    return [row[0] for row in catalog.query(sql, prefix, limit)]


def dropping_commits(catalog: Catalog, jobs: Iterable[str]) -> list[int]:
    """The numbers of these jobs' commits in which validation dropped something."""
    sql = (
        f"SELECT DISTINCT number FROM covered JOIN commits USING (number) WHERE job {IN_LIST} AND dropped > 0"
    )
    return sorted(row[0] for row in catalog.query(sql, json.dumps([*jobs])))


def matches(message: Source, search: EventSearch) -> bool:
    """What `matching_events` asks of a message, for one that is in hand and perhaps in no index."""
    from afterturn.pipeline.reasoning.language.search_terms import name_terms, searchable  # Slow to import.

    if search.user not in (None, message.user) or search.session not in (None, message.session):
        return False
    if not (search.since or message.at) <= message.at <= (search.until or message.at):
        return False
    if not search.q:
        return True
    if stems := _stems(search):
        return {*searchable(message.content), *name_terms(message.name or "")}.issuperset(stems)
    return search.q.lower() in message.content.lower()


def _conditions(search: EventSearch) -> tuple[str, list[object]]:
    parts = {
        "user = ?": search.user,
        "name = ?": search.session and name_key(search.session),
        "at >= ?": search.since and search.since.timestamp(),
        "at <= ?": search.until and search.until.timestamp(),
    }
    conditions = [sql for sql, value in parts.items() if value is not None]
    values: list[object] = [value for value in parts.values() if value is not None]
    contains = "instr(lower(json_extract(body, '$.content')), lower(?))"
    # Each stem is quoted, so that nothing typed is taken for FTS5 syntax.
    if match := " ".join(f'"{stem}"' for stem in _stems(search)):
        indexed = " UNION ALL ".join(
            f"SELECT rowid FROM {table} WHERE {table} MATCH ?" for table in ("message_words", "reply_words")
        )
        # System prompts and planted instructions have no indexed words, since they are never recalled.
        conditions.append(f"(number IN ({indexed}) OR size = 0 AND {contains})")
        values += [match, match, search.q]
    elif search.q:  # Stop words and punctuation are not indexed.
        conditions.append(contains)
        values.append(search.q)
    return " AND ".join(conditions) or "1", values


def _stems(search: EventSearch) -> list[str]:
    from afterturn.pipeline.reasoning.language.words import content_stems  # Slow to import.

    return [*content_stems(search.q)]
