"""When the ledger accepted an event."""

from afterturn.pipeline.ledger.ledger import Ledger


def accepted_at(ledger: Ledger, event_key: str | None) -> float | None:
    """In seconds since the epoch. None if the ledger does not hold the event."""
    row = ledger.db.execute("SELECT accepted FROM events WHERE key = ?", (event_key,)).fetchone()
    return float(row["accepted"]) if row else None
