"""An erased message is known again by salted hashes alone, so that nothing can bring it back."""

import sqlite3
from collections.abc import Iterable

from afterturn.contracts.changes import ChangeSet
from afterturn.contracts.erasure import Burial, Tombstone
from afterturn.contracts.errors import Conflict
from afterturn.contracts.events import Source, SourceOutcome
from afterturn.pipeline.ids import digest, random_id
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.layout import session_key
from afterturn.pipeline.store.traces import fingerprint


class Tombstones:
    """A store's tombstones. Sessions are given by their keys."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        row = catalog.query("SELECT salt FROM burials").fetchone()
        self.any = row is not None
        self._salt: str = row[0] if row else random_id(32)

    def hashed(self, session: str, *parts: str) -> str:
        return digest(self._salt, session, *parts, length=24)

    def of(self, session: str) -> list[sqlite3.Row]:
        if not self.any:
            return []
        sql = "SELECT * FROM tombstones WHERE session = ? ORDER BY place"
        return self._catalog.query(sql, self.hashed(session)).fetchall()

    def cover(self, session: str, message: str) -> bool:
        sql = "SELECT 1 FROM tombstones WHERE session = ? AND message = ?"
        hashes = self.hashed(session), self.hashed(session, message)
        return self._catalog.query(sql, *hashes).fetchone() is not None

    def burial(self, items: Iterable[Source | SourceOutcome]) -> Burial:
        return Burial(salt=self._salt, tombstones=[self._tombstone(item) for item in items])

    def _tombstone(self, item: Source | SourceOutcome) -> Tombstone:
        key = session_key(item.session)
        stone = Tombstone(session=self.hashed(key), event=self.hashed(key, item.event))
        if isinstance(item, SourceOutcome):
            return stone
        said = fingerprint(item)
        return stone.but(
            message=self.hashed(key, item.id),
            place=item.place,
            role=item.role,
            fingerprint="" if item.aside else self.hashed(key, said),
            named=item.id != digest(item.session, (item.role, said), item.place),
        )


def without_erased(catalog: Catalog, plan: ChangeSet) -> ChangeSet:
    """Stages think outside the lock, so a plan may rest on messages that were erased since."""
    tombstones = Tombstones(catalog)
    if not tombstones.any:
        return plan
    cited = {(cited.session, cited.message) for memory in plan.memories for cited in memory.sources}
    cited |= {(item.session, item.id) for item in plan.sources if isinstance(item, Source)}
    if any(tombstones.cover(session_key(session), message) for session, message in cited):
        raise Conflict("messages were erased after the plan was made")
    dropped = [
        refused
        for refused in plan.dropped
        if not tombstones.of(session_key(refused.session))
        or all_held(catalog, session_key(refused.session), [c.message for c in refused.candidate.citations])
    ]
    return plan.but(dropped=dropped)


def all_held(catalog: Catalog, session: str, messages: list[str]) -> bool:
    """False for no messages at all: words that cite nothing may come from anywhere."""
    sql = "SELECT 1 FROM messages WHERE session = ? AND id = ?"
    return bool(messages) and all(catalog.query(sql, session, message).fetchone() for message in messages)
