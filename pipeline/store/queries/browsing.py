"""Listing and searching memories and entities, a page at a time."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from afterturn.contracts.memories import Memory, Status
from afterturn.pipeline.store.catalog import ACTIVE, IN_LIST, Catalog
from afterturn.pipeline.store.ownership import WITHOUT_USER

# A task whose day has passed is expired before any commit says so.
_STATUS_NOW = "iif(status = 'active' AND expires < date('now'), 'expired', status)"
# A shared memory's status depends on the reader, so the caller filters again after `Store.for_display`.
_MAY_MATCH = f"(?1 IS NULL OR {_STATUS_NOW} = ?1 OR owner = 'shared')"


class EntityRow(NamedTuple):
    subject: str
    owner_group: str
    """The owner, if owners are listed separately. Empty otherwise, and for memories without a user."""
    memories: int
    latest: float | None
    latest_memory: Memory


def memories_by_time(catalog: Catalog, status: Status | None) -> Iterator[Memory]:
    """Those that may have this status for the reader, oldest first."""
    return catalog.memories(f"{_MAY_MATCH} ORDER BY valid_from, number", status)


def memories_by_id(catalog: Catalog, status: Status | None, after: str) -> Iterator[Memory]:
    """Those that may have this status for the reader, starting after the id `after`."""
    return catalog.memories(f"{_MAY_MATCH} AND id > ?2 ORDER BY id", status, after)


def memories_with_ids(catalog: Catalog, ids: Sequence[str]) -> Iterator[Memory]:
    return catalog.memories(f"id {IN_LIST}", json.dumps(ids))


def quarantined_memories(catalog: Catalog, limit: int) -> list[Memory]:
    return list(catalog.memories("status = 'quarantined' ORDER BY number LIMIT ?", limit))


def search_memories(
    catalog: Catalog, words: str, *, kind: str, status: str, before: int, limit: int
) -> list[tuple[int, Memory]]:
    """Those that hold all the words, newest first, with their row numbers. `kind` and `status` may be "any"."""
    from afterturn.pipeline.reasoning.language.words import content_stems  # Slow to import.

    # Each stem is quoted, so that nothing typed is taken for FTS5 syntax.
    if match := " ".join(f'"{stem}"' for stem in content_stems(words)):
        has_words = "number IN (SELECT rowid FROM memory_words WHERE memory_words MATCH ?4)"
    else:  # Stop words and punctuation are not indexed.
        has_words = "instr(lower(text), lower(?4))"
    # A shared memory still holds for a user who cannot see what replaced it.
    still_active = json.dumps([memory.id for memory in catalog.active_only_here()])
    seen_status = f"CASE WHEN id IN (SELECT value FROM json_each(?6)) THEN 'active' ELSE {_STATUS_NOW} END"
    sql = (
        f"SELECT number, body FROM memories WHERE number < ?1 AND ?2 IN ('any', kind) AND {has_words} "
        f"AND ?3 IN ('any', {seen_status}) ORDER BY number DESC LIMIT ?5"
    )
    rows = catalog.query(sql, before, kind, status, match or words.strip(), limit, still_active)
    return [(number, Memory.model_validate_json(body)) for number, body in rows]


def entity_rows(
    catalog: Catalog, containing: str, *, by_owner: bool, after: tuple[str, str], limit: int
) -> list[EntityRow]:
    """The subjects of memories, by name. `after` is the subject and owner group of the previous page's last row."""
    # Beside `max`, SQLite takes the bare column `body` from the row that has the maximum.
    sql = (
        "SELECT subject, CASE WHEN ?1 AND owner NOT IN (SELECT value FROM json_each(?2)) THEN owner ELSE '' END "
        "AS owners, count(*), max(valid_from), body FROM memories "
        "WHERE subject != '' AND subject >= ?3 AND (subject, owners) > (?3, ?4) AND instr(subject, ?5) "
        "AND status NOT IN ('archived', 'quarantined') GROUP BY subject, owners ORDER BY subject, owners LIMIT ?6"
    )
    rows = catalog.query(sql, by_owner, json.dumps(WITHOUT_USER.owners), *after, containing, limit)
    return [_entity_row(*row) for row in rows]


def subject_rows(catalog: Catalog, subjects: Sequence[str]) -> list[EntityRow]:
    """A row for each of these subjects that has memories, whoever owns them."""
    sql = (
        f"SELECT subject, '', count(*), max(valid_from), body FROM memories WHERE subject {IN_LIST} "
        "AND status NOT IN ('archived', 'quarantined') GROUP BY subject"
    )
    return [_entity_row(*row) for row in catalog.query(sql, json.dumps(subjects))]


def _entity_row(subject: str, owner_group: str, memories: int, latest: float | None, body: str) -> EntityRow:
    return EntityRow(subject, owner_group, memories, latest, Memory.model_validate_json(body))


def is_named_more_than(catalog: Catalog, entity: str, times: int) -> bool:
    """Whether memories name the entity that often. It stops counting there."""
    sql = (
        "SELECT 1 FROM memories WHERE subject = ?1 UNION ALL SELECT 1 FROM mentions WHERE entity = ?1 "
        "LIMIT 1 OFFSET ?2"
    )
    return catalog.query(sql, entity, times).fetchone() is not None


def next_expiry(catalog: Catalog) -> float | None:
    """When the next memory stops being active without a commit, in seconds since the epoch."""
    sql = f"SELECT min(expires_at), min(strftime('%s', expires, '+1 day') + 0) FROM memories WHERE {ACTIVE}"
    return min(filter(None, catalog.query(sql).fetchone()), default=None)


def message_count(catalog: Catalog) -> int:
    return int(catalog.query("SELECT count(*) FROM messages").fetchone()[0])
