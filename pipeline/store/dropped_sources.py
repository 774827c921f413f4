"""Messages that retention has dropped. Each leaves a tombstone, and its quotes in the memories that cite it."""

import sqlite3
from collections.abc import Iterator

from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence, Memory
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.layout import message_key
from afterturn.pipeline.store.tombstones import Tombstones

_CITES_MISSING_MESSAGE = (
    "number IN (SELECT memory FROM evidence WHERE NOT EXISTS "
    "(SELECT 1 FROM messages WHERE session = evidence.session AND id = evidence.message))"
)


def dropped_evidence(catalog: Catalog, memory: Memory) -> list[Evidence]:
    """The memory's sources of which only the quote is left."""
    tombstones = Tombstones(catalog)
    return [cited for cited in memory.sources if tombstones.of_dropped(cited)]


def memories_with_dropped_sources(catalog: Catalog) -> Iterator[Memory]:
    """Oldest first."""
    if Tombstones(catalog).any:
        found = catalog.memories(f"{_CITES_MISSING_MESSAGE} ORDER BY valid_from, number")
        yield from (memory for memory in found if dropped_evidence(catalog, memory))


def source_or_quote(catalog: Catalog, cited: Evidence) -> Source | None:
    """The cited message or, if retention has dropped it, its quote in a message's form."""
    if source := catalog.source(*message_key(cited)):
        return source
    stone = catalog.shows_evidence(cited) and Tombstones(catalog).of_dropped(cited)
    return quote_as_message(cited, stone) if stone else None


def quote_as_message(cited: Evidence, stone: sqlite3.Row) -> Source:
    """It is marked as an aside, since no transcript holds these words as a message."""
    return Source(
        id=cited.message,
        session=cited.session,
        role=stone["role"],
        content=cited.quote,
        place=stone["place"],
        at=stone["said_at"],
        user=cited.user,
        shared=cited.shared,
        unattributed=cited.unattributed,
        expires=cited.expires,
        aside=True,
    )
