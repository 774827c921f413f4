"""Finding commits in the index, for the log, explanations and reverts."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from afterturn.contracts.results import Commit
from afterturn.pipeline.store import history
from afterturn.pipeline.store.catalog import IN_LIST, Catalog
from afterturn.pipeline.store.store import Store


class CommitRow(NamedTuple):
    number: int
    id: str
    at: str
    """ISO 8601, in UTC."""
    stage: str
    dropped: int
    """How many candidates validation refused."""


def commits_before(store: Store, number: int, stage: str, limit: int) -> Iterator[Commit]:
    """Newest first. `stage` is a stage's name, "all", or "changes" for those that the log shows by default."""
    where = f"number < ?1 AND (?2 IN ('all', stage) OR ?2 = 'changes' AND {history.NOTABLE})"
    return history.commits(store, where, number, stage, limit=limit)


def commits_touching(store: Store, path: str) -> Iterator[Commit]:
    return history.commits(store, "number IN (SELECT number FROM touched WHERE path = ?)", path)


def commit_row(catalog: Catalog, number: int) -> CommitRow:
    return _rows(catalog, "number = ?", number)[0]


def commits_with_refusals(catalog: Catalog) -> list[CommitRow]:
    return _rows(catalog, "dropped > 0")


def commits_to_revert(
    catalog: Catalog, numbers: Sequence[int], since: datetime | None, until: datetime | None
) -> list[CommitRow]:
    """Within the time range: the given commits or, with none given, all that changed a file, except hand edits."""
    chosen = f"number {IN_LIST}" if numbers else "? AND changes > 0 AND stage != 'edit'"
    return _rows(
        catalog,
        f"{chosen} AND at >= ? AND at <= ?",
        json.dumps(numbers) if numbers else True,
        since.astimezone(UTC).isoformat() if since else "",
        until.astimezone(UTC).isoformat() if until else "~",  # It sorts after every date.
    )


def was_edited_by_hand(catalog: Catalog, path: str) -> bool:
    sql = "SELECT 1 FROM touched JOIN commits USING (number) WHERE path = ? AND stage = 'edit'"
    return catalog.query(sql, path).fetchone() is not None


def _rows(catalog: Catalog, where: str, *parameters: object) -> list[CommitRow]:
    """Newest first."""
    sql = f"SELECT number, id, at, stage, dropped FROM commits WHERE {where} ORDER BY number DESC"
    return [CommitRow(*row) for row in catalog.query(sql, *parameters)]
