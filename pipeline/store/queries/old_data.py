"""Finding the messages and commits that a store's retention no longer keeps."""

import json
import math
from collections.abc import Collection
from datetime import UTC, datetime
from typing import NamedTuple

from afterturn.contracts.events import Source, SourceOutcome
from afterturn.pipeline.store.catalog import IN_LIST, Catalog


class InUse(NamedTuple):
    """What unfinished jobs may still read."""

    sessions: Collection[str]
    """By their keys."""
    intakes: Collection[str]
    """Jobs that may have stored messages, and not yet queued their extraction."""
    stored_since: float
    """Whatever was stored from this Unix time on."""


def messages_said_before(catalog: Catalog, moment: datetime, in_use: InUse, limit: int) -> list[Source]:
    """The oldest first, without those that are in use."""
    return catalog.sources(
        f"at < ? AND stored < ? AND session NOT {IN_LIST} "
        f"AND coalesce(json_extract(body, '$.job'), '') NOT {IN_LIST} ORDER BY at, number LIMIT ?",
        moment.timestamp(),
        in_use.stored_since,
        json.dumps([*in_use.sessions]),
        json.dumps([*in_use.intakes]),
        limit,
    )


def outcomes_before(catalog: Catalog, moment: datetime, dropped: Collection[str]) -> list[SourceOutcome]:
    """Those of sessions that lose messages now, given by their keys, or that have none."""
    sql = (
        f"SELECT body FROM outcomes AS outcome WHERE session {IN_LIST} "
        "OR NOT EXISTS (SELECT 1 FROM messages WHERE session = outcome.session)"
    )
    found = (
        SourceOutcome.model_validate_json(body) for (body,) in catalog.query(sql, json.dumps([*dropped]))
    )
    return [outcome for outcome in found if outcome.at < moment]


def last_commit_before(catalog: Catalog, moment: datetime, after: int, apart_from_stage: str) -> int:
    """The end of the run of commits after number `after` that are all older than `moment`. 0 if there is none."""
    sql = (
        "SELECT coalesce(max(number), 0) FROM commits WHERE stage != ?3 AND number > ?1 AND number < coalesce("
        "(SELECT min(number) FROM commits WHERE number > ?1 AND at >= ?2), (SELECT max(number) + 1 FROM commits))"
    )
    return int(catalog.query(sql, after, moment.astimezone(UTC).isoformat(), apart_from_stage).fetchone()[0])


def oldest_message_time(catalog: Catalog) -> float:
    """In Unix time. Infinite in a store without messages."""
    (oldest,) = catalog.query("SELECT min(at) FROM messages").fetchone()
    return math.inf if oldest is None else float(oldest)


def first_commit_time_after(catalog: Catalog, number: int, apart_from_stage: str) -> float:
    """In Unix time. Infinite if there is no later commit."""
    sql = "SELECT at FROM commits WHERE number > ? AND stage != ? ORDER BY number LIMIT 1"
    row = catalog.query(sql, number, apart_from_stage).fetchone()
    return datetime.fromisoformat(row[0]).timestamp() if row else math.inf


def last_changes(catalog: Catalog, through: int) -> dict[str, int]:
    """By path, the last commit up to number `through` that changed the file."""
    return dict(
        catalog.query("SELECT path, max(number) FROM touched WHERE number <= ? GROUP BY path", through)
    )


def commits_by_people(catalog: Catalog, through: int) -> list[int]:
    """The hand edits and updates up to number `through` that still have changes."""
    sql = "SELECT number FROM commits WHERE number <= ? AND stage IN ('edit', 'update') AND changes > 0"
    return [number for (number,) in catalog.query(sql, through)]
