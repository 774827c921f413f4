"""An erased message is known again by salted hashes alone, so that nothing can bring it back.

So is one that retention has dropped. But memories may go on citing that one, and its words may be said again.
"""

import json
import sqlite3
from collections.abc import Iterable
from functools import partial

from afterturn.contracts.changes import ChangeSet
from afterturn.contracts.erasure import Burial, Tombstone
from afterturn.contracts.errors import Conflict
from afterturn.contracts.events import Message, Source, SourceOutcome
from afterturn.contracts.memories import Evidence
from afterturn.pipeline.home.ids import digest, random_id
from afterturn.pipeline.store.catalog import IN_LIST, Catalog
from afterturn.pipeline.store.layout import message_key, name_key, session_key
from afterturn.pipeline.store.resends import fits_sketch, sketch
from afterturn.pipeline.store.traces import fingerprint

_BINDING = "session = ?1 AND (?2 = '' OR user IN ('', ?2))"
_SKETCH_DIGITS = 3
"""Hexadecimal digits in each entry of a sketch: 12 bits, so one unrelated text in 4,096 fits it."""


class Tombstones:
    """A store's tombstones.

    They are filed by session name. One binds the user whose message it was, and any event that names no user,
    since a host may resend a user's turns without the user.
    """

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        row = catalog.query("SELECT salt FROM burials").fetchone()
        self.any = row is not None
        self._salt: str = row[0] if row else random_id(32)

    def hashed(self, session: str, *parts: str) -> str:
        return digest(self._salt, name_key(session), *parts, length=24)

    def of(self, session: str, user: str | None) -> list[sqlite3.Row]:
        if not self.any:
            return []
        sql = f"SELECT * FROM tombstones WHERE {_BINDING} ORDER BY place"
        return self._catalog.query(sql, self.hashed(session), self._user(session, user)).fetchall()

    def of_other_users(self, session: str, users: Iterable[str]) -> bool:
        """Whether any other user had a session of this name."""
        if not self.any:
            return False
        known = json.dumps(["", *(self._user(session, user) for user in users)])
        sql = f"SELECT 1 FROM tombstones WHERE session = ? AND user NOT {IN_LIST}"
        return self._catalog.query(sql, self.hashed(session), known).fetchone() is not None

    def cover(self, message: Source | Evidence) -> bool:
        """Whether it was erased. A message that the store holds was not, whoever else's had its id."""
        session, key = message.session, message_key(message)
        sql = f"SELECT 1 FROM tombstones WHERE {_BINDING} AND message = ?3 AND said_at IS NULL"
        hashes = self.hashed(session), self._user(session, message.user), self.hashed(session, key[1])
        return self._catalog.query(sql, *hashes).fetchone() is not None and not self._catalog.arrival(*key)

    def of_dropped(self, cited: Evidence) -> sqlite3.Row | None:
        """The tombstone of a cited message that retention has dropped."""
        if not self.any:
            return None
        session = cited.session
        sql = (
            "SELECT * FROM tombstones WHERE session = ? AND message = ? AND user = ? AND said_at IS NOT NULL"
        )
        hashes = self.hashed(session), self.hashed(session, cited.message), self._user(session, cited.user)
        stone: sqlite3.Row | None = self._catalog.query(sql, *hashes).fetchone()
        return stone

    def speaker(self, name: str) -> str:
        """What stands for a speaker's name, in every session."""
        return digest(self._salt, "speaker", name, length=24)

    def has_speaker(self, name: str) -> bool:
        """Whether retention has dropped a message that bore this name and had no user."""
        sql = "SELECT 1 FROM tombstones WHERE speaker = ?"
        return self._catalog.query(sql, self.speaker(name)).fetchone() is not None

    def may_stand_for(self, stone: sqlite3.Row, session: str, message: Message) -> bool:
        """Whether a message that bears an erased message's id may be a version of it. In doubt it is."""
        held = {int(length): bits for length, bits in json.loads(stone["sketch"]).items()}
        if not held or stone["fingerprint"] == self.hashed(session, fingerprint(message)):
            return True
        return stone["role"] == message.role and fits_sketch(message, held, partial(self._bits, session))

    def burial(self, items: Iterable[Source | SourceOutcome]) -> Burial:
        return Burial(salt=self._salt, tombstones=[self._tombstone(item) for item in items])

    def burial_by_retention(self, items: Iterable[Source | SourceOutcome]) -> Burial:
        stones = []
        for item in items:
            name = item.name if isinstance(item, Source) and not item.user else None
            stones.append(
                self._tombstone(item).but(said_at=item.at.timestamp(), speaker=name and self.speaker(name))
            )
        return Burial(salt=self._salt, tombstones=stones)

    def _user(self, session: str, user: str | None) -> str:
        return self.hashed(session, "user", user) if user else ""

    def _bits(self, session: str, text: str) -> str:
        return self.hashed(session, "sketch", text)[:_SKETCH_DIGITS]

    def _tombstone(self, item: Source | SourceOutcome) -> Tombstone:
        session = item.session
        stone = Tombstone(
            session=self.hashed(session),
            event=self.hashed(session, item.event),
            user=self._user(session, item.user),
        )
        if isinstance(item, SourceOutcome):
            return stone
        said = fingerprint(item)
        named = item.id != digest(session, (item.role, said), item.place)
        has_id = (named or item.sent_id) and not item.aside
        return stone.but(
            message=self.hashed(session, item.id),
            place=item.place,
            role=item.role,
            fingerprint="" if item.aside else self.hashed(session, said),
            named=named,
            sent_id=self.hashed(session, item.sent_id) if item.sent_id else "",
            sketch=sketch(item, partial(self._bits, session)) if has_id else {},
        )


def without_erased(catalog: Catalog, plan: ChangeSet) -> ChangeSet:
    """Stages think outside the lock, so a plan may rest on messages that were erased since."""
    tombstones = Tombstones(catalog)
    if not tombstones.any:
        return plan
    cited = [cited for memory in plan.memories for cited in memory.sources]
    sources = [item for item in plan.sources if isinstance(item, Source)]
    if any(map(tombstones.cover, cited)) or any(map(tombstones.cover, sources)):
        raise Conflict("messages were erased after the plan was made")
    dropped = [
        refused
        for refused in plan.dropped
        if not tombstones.of(refused.session, refused.user)
        or all_held(
            catalog,
            session_key(refused.session, refused.user),
            [c.message for c in refused.candidate.citations],
        )
    ]
    return plan.but(dropped=dropped)


def all_held(catalog: Catalog, session: str, messages: list[str]) -> bool:
    """False for no messages at all: words that cite nothing may come from anywhere."""
    return bool(messages) and all(catalog.arrival(session, message) for message in messages)
