"""What a re-consolidation reads from the live store."""

from collections.abc import Iterator

from afterturn.contracts.memories import Memory
from afterturn.pipeline.store.catalog import Catalog

_TOUCHED_BY_COMMIT = "path IN (SELECT path FROM touched JOIN commits USING (number) WHERE {})"
_OLDEST_FIRST = "ORDER BY valid_from, number"


def session_sizes(catalog: Catalog) -> list[tuple[int, float]]:
    """For each session: its messages, and roughly how many bytes of them a prompt would hold."""
    # A tool's result counts for at most 4,000 bytes, and each message for 20 more, for its heading.
    return catalog.query(
        "SELECT count(*), total(min(length(CAST(json_extract(body, '$.content') AS BLOB)), "
        "iif(role = 'tool', 4000, 1e9)) + 20) FROM messages WHERE role != 'system' GROUP BY session"
    ).fetchall()


def memories_decided_by_people(catalog: Catalog) -> Iterator[Memory]:
    """Those that a person wrote, edited, approved or retired."""
    edited = _TOUCHED_BY_COMMIT.format("stage = 'edit'")
    return catalog.memories(
        f"json_extract(body, '$.decided') OR json_extract(body, '$.origin') NOT NULL OR {edited} {_OLDEST_FIRST}"
    )


def memories_changed_after(catalog: Catalog, commit_number: int) -> Iterator[Memory]:
    return catalog.memories(f"{_TOUCHED_BY_COMMIT.format('number > ?')} {_OLDEST_FIRST}", commit_number)


def withdrawn_versions(catalog: Catalog) -> Iterator[Memory]:
    """What memories said before a person edited or deleted their files."""
    return (Memory.model_validate_json(body) for (body,) in catalog.query("SELECT body FROM withdrawn"))
