"""Each store's backlog, dead letters and token use. A store that has none costs these queries nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from afterturn.pipeline.events.outbox import Outbox
from afterturn.pipeline.home.paths import SHADOW
from afterturn.pipeline.ledger.backends.interface import ListParameter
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
    fresh = {
        key: delivery
        for delivery in reversed([*unregistered_deliveries(ledger, outbox)])  # So that the oldest counts.
        for key in outbox.keys(delivery.name)
    }
    # An event may have been registered since, or sent twice. The ledger's count leaves those to `fresh`.
    pending = ledger.db.execute(
        "SELECT events.store, count(DISTINCT event) FILTER (WHERE NOT (event IN (SELECT value FROM json_each(?)))), "
        "min(accepted) FROM jobs INDEXED BY open_jobs CROSS JOIN events WHERE key = event AND open = 1 "
        "GROUP BY events.store",
        (ListParameter(fresh),),
    ).fetchall()
    backlog = {store: events for store, events, _ in pending}
    oldest = {store: accepted for store, _, accepted in pending}
    for _, accepted, _, store in fresh.values():
        backlog[store] = backlog.get(store, 0) + 1
        oldest[store] = min(oldest.get(store, accepted), accepted)
    sql = "SELECT replace(store, ?, ''), count(*) FROM jobs INDEXED BY dead_jobs WHERE state = 'dead' GROUP BY 1"
    return Loads(backlog, oldest, dead=dict(ledger.db.execute(sql, (SHADOW,))))


def tokens_today(ledger: Ledger, stores: Sequence[str] | None = None) -> dict[str, int]:
    """Of these stores, or else of all that have used any."""
    sql = "SELECT store, input_tokens + output_tokens FROM spend WHERE day = ?"
    if stores is None:
        found = ledger.db.execute(f"{sql} AND input_tokens + output_tokens > 0", (utc_day(),))
    else:
        found = ledger.db.execute(
            f"{sql} AND store IN (SELECT value FROM json_each(?))", (utc_day(), ListParameter(stores))
        )
    return dict(found)
