"""Finding events in the ledger. A `stores` of None means every store."""

from collections.abc import Sequence
from contextlib import suppress

from afterturn.contracts.errors import DiskUnavailable
from afterturn.contracts.jobs import Job
from afterturn.pipeline.ledger.accepted import accepted_events
from afterturn.pipeline.ledger.backends.interface import PER_ROW, ListParameter
from afterturn.pipeline.ledger.ledger import Ledger

# A unary `+` before a column keeps SQLite from choosing that column's index, where another is far better.
_IN_STORES = "(+store IN (SELECT value FROM json_each(?1)) OR ?1 IS NULL)"


def latest_intake_jobs(
    ledger: Ledger, stores: Sequence[str] | None, before_turn: int, limit: int
) -> list[Job]:
    """One job for each event, newest first. An event that was sent again has its place by the last time."""
    sent_again = (
        "SELECT 1 FROM jobs AS later INDEXED BY jobs_by_event "
        f"WHERE later.event = jobs.event AND later.stage = 'intake' AND later.number > jobs.number {PER_ROW}"
    )
    where = f"{_IN_STORES} AND +stage = 'intake' AND +event IS NOT NULL AND +turn < ?2 AND NOT EXISTS ({sent_again})"
    return ledger.jobs(f"{where} ORDER BY number DESC LIMIT ?3", _listed(stores), before_turn, limit)


def unfinished_intake_jobs(ledger: Ledger, stores: Sequence[str] | None) -> list[Job]:
    """The jobs whose events are still in the outbox, in the order of their deliveries."""
    found: list[Job] = []
    for unfinished in ("open = 1", "state = 'dead'"):  # Each has an index of its own.
        where = f"{unfinished} AND {_IN_STORES} AND +stage = 'intake' AND +event IS NOT NULL"
        found += ledger.jobs(where, _listed(stores))
    return sorted(found, key=lambda job: (job.delivery or "", job.first))


def events_named(
    ledger: Ledger, stores: Sequence[str] | None, key: str, prefix: str | None, limit: int
) -> dict[str, str]:
    """By key, the store of each event that has this key, or whose key or job's id starts with the prefix.

    Pruning deletes an event's jobs, but leaves its key.
    """
    named = (
        "SELECT ?2 UNION SELECT key FROM events WHERE key >= ?3 AND key < ?3 || 'g' "
        "UNION SELECT event FROM jobs WHERE id >= ?3 AND id < ?3 || 'g'"
    )
    sql = f"SELECT key, store FROM events WHERE key IN ({named}) AND {_IN_STORES} LIMIT ?4"
    return dict(ledger.db.execute(sql, (_listed(stores), key, prefix, limit)).fetchall())


def register_waiting(ledger: Ledger) -> None:
    """For readers: an event has no job yet if no worker has run. On a full disk they do without such events."""
    with suppress(DiskUnavailable):
        accepted_events(ledger.settings).register(ledger)


def _listed(stores: Sequence[str] | None) -> ListParameter | None:
    return None if stores is None else ListParameter(stores)
