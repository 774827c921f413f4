"""Each store's backlog, dead letters and token use. A store that has none costs these queries nothing."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from afterturn.pipeline.events.outbox import Outbox
from afterturn.pipeline.home.paths import SHADOW
from afterturn.pipeline.ledger.control import utc_day
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.unregistered import unregistered_deliveries


@dataclass(frozen=True)
class Loads:
    """Each is keyed by store."""

    backlog: dict[str, int]
    """Pending events."""
    oldest: dict[str, float]
    """When the oldest of those was accepted."""
    dead: dict[str, int]
    """Dead letters, with those of the store's re-consolidation."""


def current(ledger: Ledger, outbox: Outbox) -> Loads:
    fresh = [
        (key, delivery.store, delivery.accepted)
        for delivery in unregistered_deliveries(ledger, outbox)
        for key in outbox.keys(delivery.name)
    ]
    pending = ledger.db.execute(
        """
        SELECT store, count(DISTINCT event), min(accepted) FROM (
            SELECT event, events.store, accepted FROM jobs INDEXED BY open_jobs CROSS JOIN events ON key = event
            WHERE open = 1
            UNION ALL
            SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]')
            FROM json_each(?)
        ) GROUP BY store
        """,
        (json.dumps(fresh),),
    ).fetchall()
    sql = "SELECT replace(store, ?, ''), count(*) FROM jobs INDEXED BY dead_jobs WHERE state = 'dead' GROUP BY 1"
    return Loads(
        backlog={store: events for store, events, _ in pending},
        oldest={store: accepted for store, _, accepted in pending},
        dead=dict(ledger.db.execute(sql, (SHADOW,))),
    )


def tokens_today(ledger: Ledger, stores: Sequence[str] | None = None) -> dict[str, int]:
    """Of these stores, or else of all that have used any."""
    sql = "SELECT json_group_object(store, input_tokens + output_tokens) FROM spend WHERE day = ?"
    if stores is None:
        found = ledger.db.execute(f"{sql} AND input_tokens + output_tokens > 0", (utc_day(),))
    else:
        found = ledger.db.execute(
            f"{sql} AND store IN (SELECT value FROM json_each(?))", (utc_day(), json.dumps(stores))
        )
    return dict(json.loads(found.fetchone()[0]))
