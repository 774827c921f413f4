"""The record of a ledger that replaced a damaged or lost one. It stays until an operator dismisses it.

Only one machine's ledger is ever replaced.
"""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from afterturn.contracts.jobs import Job
from afterturn.pipeline.ledger.ledger import Ledger

_LOST_TABLES = {"pauses": "pauses", "spend": "the tokens spent against budgets"}
_ALWAYS_LOST = ("the history of jobs", "dead letters", "requested dreams", "re-consolidations under way")


def is_unfinished(ledger: Ledger) -> bool:
    """Whether the stores' unfinished work has yet to be found."""
    sql = "SELECT 1 FROM rebuilds WHERE requeued IS NULL"
    return not ledger.is_shared and ledger.db.execute(sql).fetchone() is not None


def restore(ledger: Ledger, store: str, accepted: Mapping[str, float], jobs: Iterable[Job]) -> None:
    """Add a store's events, given as times by key, and its unfinished jobs."""
    with ledger.writing(durable=False):
        ledger.db.executemany(
            "INSERT INTO events VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
            [(key, store, at) for key, at in accepted.items()],
        )
        ledger.add(jobs)


def finish(ledger: Ledger, requeued: int) -> None:
    with ledger.writing():
        ledger.db.execute("UPDATE rebuilds SET requeued = ? WHERE requeued IS NULL", (requeued,))


def dismiss(ledger: Ledger) -> None:
    with ledger.writing():
        ledger.db.execute("DELETE FROM rebuilds WHERE requeued IS NOT NULL")


def notice(ledger: Ledger) -> str | None:
    """What happened, and what could not be recovered. None if this ledger replaced none."""
    if ledger.is_shared or (row := ledger.db.execute("SELECT * FROM rebuilds").fetchone()) is None:
        return None
    if row["requeued"] is None:
        return "the ledger is damaged or missing, and is rebuilt once the disk takes writes"
    lost = [*(_LOST_TABLES[table] for table in row["lost"].split()), *_ALWAYS_LOST]
    is_kept = row["kept"] and ledger.path.with_name(row["kept"]).exists()
    return (
        f"the ledger was {'damaged' if row['kept'] else 'missing'}, and was rebuilt from the outbox and the "
        f"stores at {datetime.fromtimestamp(row['at'], UTC):%Y-%m-%d %H:%M} UTC (stored turns queued again: "
        f"{row['requeued']}). Not recovered: {', '.join(lost)}. Access tokens and webhooks are not affected. "
        + (f"The damaged file is kept as {row['kept']}. " if is_kept else "")
        + "`afterturn repair` dismisses this notice"
    )
