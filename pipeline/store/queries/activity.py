"""Queries on what has happened in a store: its commits, and how many messages arrived.

The dream and evolve stages use them to decide whether they are due, and whether a plan is still current.
"""

import json
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime

from afterturn.pipeline.store.catalog import IN_LIST, Catalog


def commit_of_job(catalog: Catalog, job_id: str) -> str | None:
    """The id of the commit that covers the job."""
    row = catalog.query("SELECT id FROM covered JOIN commits USING (number) WHERE job = ?", job_id).fetchone()
    return str(row[0]) if row else None


def first_commit_time(catalog: Catalog) -> datetime:
    return datetime.fromisoformat(catalog.query("SELECT at FROM commits ORDER BY number").fetchone()[0])


def has_commit_after_last_dream(catalog: Catalog) -> bool:
    sql = "SELECT 1 FROM commits WHERE number > (SELECT max(number) FROM commits WHERE stage = 'dream')"
    return catalog.query(sql).fetchone() is not None


def has_changes_after(catalog: Catalog, commit: int) -> bool:
    """Whether a later commit, other than a dream's, changed a file."""
    sql = "SELECT 1 FROM commits WHERE number > ? AND changes > 0 AND stage != 'dream'"
    return catalog.query(sql, commit).fetchone() is not None


def touched_or_erased_after(catalog: Catalog, paths: Sequence[str], commit: int) -> bool:
    """Whether a later commit changed one of the paths. Any erasure counts, since it records no paths."""
    sql = (
        f"SELECT 1 FROM touched WHERE path {IN_LIST} AND number > ?2 "
        "UNION ALL SELECT 1 FROM commits WHERE number > ?2 AND stage = 'erase'"
    )
    return catalog.query(sql, json.dumps(paths), commit).fetchone() is not None


def paths_deleted_after(catalog: Catalog, commit: int) -> dict[int, set[str]]:
    """By the number of each later commit, other than a dream's, the paths it changed that are now gone."""
    sql = (
        "SELECT number, path FROM touched WHERE path NOT IN (SELECT path FROM files) AND number IN "
        "(SELECT number FROM commits WHERE number > ? AND stage != 'dream')"
    )
    deleted: dict[int, set[str]] = {}
    for number, path in catalog.query(sql, commit):
        deleted.setdefault(number, set()).add(path)
    return deleted


def commits_to_path(catalog: Catalog, path: str) -> list[tuple[str, datetime]]:
    """The stage and time of each commit that changed the file, oldest first."""
    sql = "SELECT stage, at FROM touched JOIN commits USING (number) WHERE path = ? ORDER BY number"
    return [(stage, datetime.fromisoformat(at)) for stage, at in catalog.query(sql, path)]


def last_erasure(catalog: Catalog) -> int:
    """The number of its commit, or 0."""
    return int(catalog.query("SELECT max(number) FROM commits WHERE stage = 'erase'").fetchone()[0] or 0)


def count_erasures(catalog: Catalog) -> int:
    return int(catalog.query("SELECT count(*) FROM commits WHERE stage = 'erase'").fetchone()[0])


def last_message_number(catalog: Catalog) -> int:
    """0 in a store without messages."""
    return int(catalog.query("SELECT coalesce(max(number), 0) FROM messages").fetchone()[0])


def has_messages(catalog: Catalog, role: str, *, at_least: int, after: int = 0) -> bool:
    """Whether that many messages of the role came after message number `after`. It counts no further."""
    sql = "SELECT count(*) FROM (SELECT 1 FROM messages WHERE number > ? AND role = ? LIMIT ?)"
    return bool(catalog.query(sql, after, role, at_least).fetchone()[0] == at_least)


def has_sessions_since(catalog: Catalog, since: datetime, *, at_least: int) -> bool:
    """Whether that many sessions gained a message since then."""
    sessions = set()
    # `stored` has no index, so this reads from the newest message and stops as soon as it can.
    with closing(catalog.query("SELECT session, stored FROM messages ORDER BY number DESC")) as latest:
        for session, stored in latest:
            if stored < since.timestamp():
                break
            sessions.add(session)
            if len(sessions) == at_least:
                return True
    return False
