"""Queries that intake uses to tell a session's new messages from those that it already holds."""

from afterturn.contracts.events import Source
from afterturn.pipeline.store.catalog import Catalog


def has_event(catalog: Catalog, event_key: str) -> bool:
    return catalog.query("SELECT 1 FROM messages WHERE event = ?", event_key).fetchone() is not None


def messages_of_event(catalog: Catalog, event_key: str) -> list[Source]:
    return catalog.sources("event = ? ORDER BY place", event_key)


def fingerprints(catalog: Catalog, session: str) -> list[tuple[int, str, str]]:
    """The place, role and fingerprint of each message that has a fingerprint, in order."""
    sql = (
        "SELECT place, role, fingerprint FROM messages WHERE session = ? AND fingerprint != '' ORDER BY place"
    )
    return [(place, role, fingerprint) for place, role, fingerprint in catalog.query(sql, session)]


def signatures(catalog: Catalog, session: str) -> list[tuple[str, str]]:
    """The same without the places."""
    cursor = catalog.query(
        "SELECT role, fingerprint FROM messages WHERE session = ? AND fingerprint != '' ORDER BY place",
        session,
    )
    cursor.row_factory = None  # Plain tuples, which are quicker to make for a long session.
    return cursor.fetchall()


def messages_with_fingerprint(catalog: Catalog, session: str, fingerprint: str) -> list[Source]:
    return catalog.sources("session = ? AND fingerprint = ?", session, fingerprint)


def messages_reusing_id(catalog: Catalog, session: str, sent_id: str, limit: int) -> list[Source]:
    """Messages that were sent with an id that an earlier one had, newest first."""
    return catalog.sources("session = ? AND sent_id = ? ORDER BY place DESC LIMIT ?", session, sent_id, limit)


def message_at_or_before(catalog: Catalog, session: str, place: int) -> Source:
    """The place itself is empty if its message was erased."""
    return catalog.sources("session = ? AND place <= ? ORDER BY place DESC LIMIT 1", session, place)[0]
