"""Counting events and jobs by state, across both the outbox and the ledger."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from afterturn.contracts.jobs import Job, Stage
from afterturn.contracts.results import EventCounts
from afterturn.pipeline.events.outbox import Outbox
from afterturn.pipeline.home.short_ids import id_prefix
from afterturn.pipeline.ledger.backends.interface import ListParameter
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.unregistered import unregistered_deliveries

_OF_STORE = "(store = ?1 OR ?1 IS NULL)"
_OF_DELIVERY = "event IN (SELECT event FROM jobs WHERE stage = 'intake' AND delivery = ?)"
_STORED_WHEN_SENT_AGAIN = """job.stage = 'intake' AND EXISTS (
    SELECT 1 FROM jobs INDEXED BY jobs_by_event WHERE event = job.event AND stage = 'intake' AND state = 'done'
)"""
_STANDINGS = (*Stage, "dead", "discarded")
"""An event counts under the first of these that one of its jobs is in."""
_STAGE_RANK = (
    f"CASE stage {' '.join(f'WHEN {stage.value!r} THEN {rank}' for rank, stage in enumerate(Stage))} END"
)
_COUNT_EVENTS = f"""
WITH fresh AS (SELECT value AS event FROM json_each(?2)),
ranked AS (
    SELECT event, {_STAGE_RANK} AS standing FROM jobs INDEXED BY open_jobs
    WHERE open = 1 AND event IS NOT NULL AND {_OF_STORE}
    UNION ALL SELECT event, {_STANDINGS.index(Stage.INTAKE)} FROM fresh
    UNION ALL SELECT event, {_STANDINGS.index("dead")} FROM jobs INDEXED BY dead_jobs
    WHERE state = 'dead' AND event IS NOT NULL AND {_OF_STORE}
    UNION ALL SELECT event, {_STANDINGS.index("discarded")} FROM jobs AS job INDEXED BY discarded_jobs
    WHERE reason = 'discarded' AND event IS NOT NULL AND {_OF_STORE} AND NOT ({_STORED_WHEN_SENT_AGAIN})
)
SELECT standing, count(*) FROM (SELECT min(standing) AS standing FROM ranked GROUP BY event) AS standings
GROUP BY standing
UNION ALL SELECT NULL, (SELECT count(*) FROM events WHERE {_OF_STORE})
    + (SELECT count(*) FROM fresh WHERE NOT EXISTS (SELECT 1 FROM events WHERE key = event))
"""
"""The number of events by their index in `_STANDINGS`, and under null the number of all that were accepted."""


@dataclass(frozen=True)
class PendingEvents:
    by_stage: Counter[str]
    """Each event counts once, in the earliest stage that is not done with it."""
    outbox_stores: set[str]
    """The stores with events that have no job yet."""


def count_events(ledger: Ledger, outbox: Outbox, store: str | None = None) -> EventCounts:
    return count_events_by_stage(ledger, outbox, store)[0]


def count_events_by_stage(
    ledger: Ledger, outbox: Outbox, store: str | None
) -> tuple[EventCounts, PendingEvents]:
    """Both come from one query, so that they agree."""
    fresh = unregistered(ledger, outbox, store)
    found = dict(ledger.db.execute(_COUNT_EVENTS, (store, ListParameter(fresh))))
    accepted = found.pop(None)
    by_stage = Counter({str(_STANDINGS[rank]): events for rank, events in found.items()})
    dead, discarded = by_stage.pop("dead", 0), by_stage.pop("discarded", 0)
    pending = by_stage.total()
    done = accepted - pending - dead - discarded
    events = EventCounts(accepted=accepted, done=done, pending=pending, dead=dead, discarded=discarded)
    return events, PendingEvents(by_stage, set(fresh.values()))


def unregistered(ledger: Ledger, outbox: Outbox, store: str | None) -> dict[str, str]:
    """The store of each event that is accepted and has no job yet, by the event's key."""
    deliveries = unregistered_deliveries(ledger, outbox, store)
    return {key: delivery.store for delivery in deliveries for key in outbox.keys(delivery.name)}


def backlog(ledger: Ledger, store: str, most: int) -> int:
    """The number of a store's unfinished jobs. Counting stops at `most`, so that it stays fast."""
    sql = "SELECT count(*) FROM (SELECT 1 FROM jobs INDEXED BY open_jobs WHERE open = 1 AND store = ? LIMIT ?) AS found"
    return int(ledger.db.execute(sql, (store, most)).fetchone()[0])


def trace(ledger: Ledger, event_or_receipt: str) -> list[Job]:
    """The jobs of an event, or of all of a receipt's events, in the order in which they were made.

    The start of an event's key, or of one of its jobs' ids, will do.
    """
    events = (
        "SELECT ?1 UNION SELECT event FROM jobs WHERE stage = 'intake' AND delivery = ?1 "
        "UNION SELECT key FROM events WHERE key >= ?2 AND key < ?2 || 'g' "
        "UNION SELECT event FROM jobs WHERE id >= ?2 AND id < ?2 || 'g'"
    )
    return ledger.jobs(f"event IN ({events}) ORDER BY +number", event_or_receipt, id_prefix(event_or_receipt))


def count_jobs(ledger: Ledger, store: str | None = None) -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = {}
    sql = f"""
        SELECT stage, state, sum(jobs) FROM (
            SELECT stage, state, count(*) AS jobs FROM jobs WHERE {_OF_STORE} GROUP BY stage, state
            UNION ALL SELECT stage, state, jobs FROM pruned WHERE {_OF_STORE}
        ) AS kept_and_pruned GROUP BY stage, state
    """
    for stage, state, count in ledger.db.execute(sql, (store,)):
        counts.setdefault(stage, {})[state] = int(count)
    return counts


def anything_pending(ledger: Ledger, outbox: Outbox, store: str | None = None) -> bool:
    """Webhooks are left out, so that a slow receiver holds up no wait."""
    if any(unregistered_deliveries(ledger, outbox, store)):
        return True
    sql = f"SELECT 1 FROM jobs INDEXED BY open_jobs WHERE open = 1 AND stage != 'deliver' AND {_OF_STORE} LIMIT 1"
    return ledger.db.execute(sql, (store,)).fetchone() is not None


def pending_of(ledger: Ledger, outbox: Outbox, delivery: str) -> int:
    """How many of a delivery's events have not ended. A resent event ends when the original does."""
    # If the file has gone between these two steps, the ledger has its jobs by now.
    if not ledger.knows(delivery) and (keys := outbox.keys(delivery)):
        return len(keys)
    sql = (
        f"SELECT count(DISTINCT event) FROM jobs INDEXED BY jobs_by_event WHERE +open = 1 AND {_OF_DELIVERY}"
    )
    return int(ledger.db.execute(sql, (delivery,)).fetchone()[0])


def stored_of(ledger: Ledger, deliveries: Sequence[str]) -> int:
    """How many messages these deliveries added to their stores."""
    sql = (
        "SELECT sum(count) FROM jobs WHERE stage = 'intake' AND delivery IN (SELECT value FROM json_each(?))"
    )
    return int(ledger.db.execute(sql, (ListParameter(deliveries),)).fetchone()[0] or 0)


def dead_of(ledger: Ledger, deliveries: Sequence[str]) -> list[Job]:
    """The dead jobs, in any stage, of these deliveries' events, and those that were discarded since.

    A job that was discarded before its event was sent again does not count against the new delivery.
    """
    accepted = "SELECT min(created) FROM jobs WHERE stage = 'intake' AND delivery = ?"
    where = f"(+state = 'dead' OR discarded_at >= ({accepted})) AND {_OF_DELIVERY} ORDER BY +number"
    return [job for delivery in deliveries for job in ledger.jobs(where, delivery, delivery)]


def obstacles(ledger: Ledger, store: str | None = None) -> list[str]:
    """The commonest reasons why jobs are waiting for a retry, including jobs of the store's shadow."""
    found = ledger.db.execute(
        "SELECT stage, reason, count(*) FROM jobs INDEXED BY open_jobs WHERE open = 1 AND reason IS NOT NULL "
        "AND (store = ?1 OR store = ?1 || '@shadow' OR ?1 IS NULL) GROUP BY stage, reason ORDER BY 3 DESC LIMIT 5",
        (store,),
    )
    return [f"{stage} will try again: {reason}" for stage, reason, _ in found]
