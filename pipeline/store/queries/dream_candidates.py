"""Queries that find the memories which a dream examines."""

import json
from collections.abc import Sequence
from datetime import date

from afterturn.contracts.memories import Memory
from afterturn.pipeline.store.catalog import IN_LIST, Catalog


def changed_ids(catalog: Catalog, after: int, ids: Sequence[str], paths: Sequence[str]) -> list[str]:
    """Memories changed after commit number `after`, except by a dream, and those with these ids or paths."""
    where = (
        f"id {IN_LIST} OR path {IN_LIST} OR path IN (SELECT path FROM touched WHERE number IN "
        "(SELECT number FROM commits WHERE number > ? AND stage != 'dream')) ORDER BY number"
    )
    return _ids(catalog, where, json.dumps(ids), json.dumps(paths), after)


def active_ids_with_keys(catalog: Catalog, topic_keys: Sequence[str]) -> list[str]:
    return _ids(catalog, f"key {IN_LIST} AND status = 'active'", json.dumps(topic_keys))


def newest_ids_about(catalog: Catalog, subject: str, limit: int) -> list[str]:
    return _ids(catalog, "subject = ? AND status = 'active' ORDER BY number DESC LIMIT ?", subject, limit)


def overdue_task_ids(catalog: Catalog, today: date) -> list[str]:
    return _ids(catalog, "status = 'active' AND expires < ?", today.isoformat())


def active_about(catalog: Catalog, subject: str) -> list[Memory]:
    return list(catalog.memories("subject = ? AND status = 'active'", subject))


def active_written_by_hand(catalog: Catalog) -> list[Memory]:
    """Those that a person wrote without a topic key, or reworded. Their fields may not match their text."""
    where = (
        "status = 'active' AND ((key = '' AND json_extract(body, '$.origin') = 'written') "
        "OR id IN (SELECT json_extract(body, '$.id') FROM withdrawn))"
    )
    return list(catalog.memories(where))


def workflow_ids(catalog: Catalog) -> list[str]:
    """Active instructions, and active memories that are labelled `workflow`."""
    where = "status = 'active' AND (kind = 'instruction' OR json_extract(body, '$.label') = 'workflow')"
    return _ids(catalog, where)


def count_active(catalog: Catalog) -> int:
    return int(catalog.query("SELECT count(*) FROM memories WHERE status = 'active'").fetchone()[0])


def quarantined_paths(catalog: Catalog) -> list[str]:
    return [row[0] for row in catalog.query("SELECT path FROM memories WHERE status = 'quarantined'")]


def was_withdrawn(catalog: Catalog, memory_id: str) -> bool:
    """Whether a person has deleted or reworded the memory."""
    sql = "SELECT 1 FROM withdrawn WHERE json_extract(body, '$.id') = ?"
    return catalog.query(sql, memory_id).fetchone() is not None


def _ids(catalog: Catalog, where: str, *parameters: object) -> list[str]:
    return [row[0] for row in catalog.query(f"SELECT id FROM memories WHERE {where}", *parameters)]
