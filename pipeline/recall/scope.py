"""What a query may see: whose words, from what time, and which memories held then."""

from collections.abc import Iterator
from datetime import UTC, datetime
from enum import Enum, auto
from itertools import pairwise

from afterturn.contracts.feedback import MESSAGE_PREFIX
from afterturn.contracts.memories import Memory
from afterturn.contracts.queries import Query
from afterturn.pipeline.recall.nearness import Table
from afterturn.pipeline.store.catalog import Catalog

_LONGEST_CHAIN = 64


class Standing(Enum):
    HOLDS = auto()
    SUPERSEDED = auto()
    EXPIRED = auto()
    UNSEEN = auto()
    """Another user's, or not yet true or known."""
    BARRED = auto()
    """Forgotten or quarantined, whatever time is asked for."""


class Scope:
    def __init__(self, catalog: Catalog, query: Query) -> None:
        self._catalog = catalog
        self.user, self._as_of, self._known_at = query.user, query.as_of, query.known_at
        self.now = query.as_of or query.known_at or datetime.now(UTC)

    def condition(self, table: Table) -> tuple[str, list[object]]:
        """SQL to append to a WHERE clause. For memories it only narrows the field: `standing` decides."""
        as_of = self._as_of and self._as_of.timestamp()
        if table == "messages":
            stored = self._known_at and self._known_at.timestamp()
            parts = {"(user IS NULL OR user = ?)": self.user, "at <= ?": as_of, "stored <= ?": stored}
        else:
            parts = {
                _OWN: self.user,
                "valid_from <= ?": as_of,
                _LEARNED: self._known_at and self._known_at.isoformat(),
            }
        given = {sql: value for sql, value in parts.items() if value is not None}
        return "".join(f" AND {sql}" for sql in given), [*given.values()]

    def admits(self, user: str | None) -> bool:
        return self.user is None or user in (None, self.user)

    def standing(self, memory: Memory) -> Standing:
        if memory.status in ("archived", "quarantined"):
            return Standing.BARRED
        if not self._knows(memory) or _after(memory.valid_from, self._as_of):
            return Standing.UNSEEN
        ended = not (_after(memory.retired_at, self._known_at) or _after(self._end(memory), self._as_of))
        if memory.status == "superseded" and ended and not self._ended_only_for_others(memory):
            return Standing.SUPERSEDED
        if memory.expires_on:
            return Standing.EXPIRED if memory.expires_on < self.now.date() else Standing.HOLDS
        return Standing.EXPIRED if memory.status == "expired" and ended else Standing.HOLDS

    def _knows(self, memory: Memory) -> bool:
        return self._is_own(memory) and not _after(memory.learned_at, self._known_at)

    def _is_own(self, memory: Memory) -> bool:
        return not memory.sources or any(self.admits(cited.user) for cited in memory.sources)

    def _end(self, memory: Memory) -> datetime | None:
        """A version that arrived later, or that another user told of, has not cut it short."""
        if self._as_of and (self._known_at or self.user is not None):
            for earlier, later in pairwise([memory, *self.successors(memory)]):
                if self._knows(later):
                    return earlier.valid_to
        return memory.valid_to

    def _ended_only_for_others(self, memory: Memory) -> bool:
        """To one user, it is as if the others had said nothing. Explicit feedback binds all."""
        if self.user is None or not memory.superseded_by:
            return False
        chain = [*self.successors(memory)]
        if not chain or any(map(self._is_own, chain)):
            return False
        if any(cited.message.startswith(MESSAGE_PREFIX) for cited in chain[0].sources[:1]):
            return False
        since = memory.valid_from.timestamp() if memory.valid_from else 0
        newer = f"key = ? AND key != '' AND valid_from > ? AND status != 'quarantined' AND {_OWN}"
        found = self._catalog.memories(newer, memory.key, since, self.user)
        return not any(self._knows(one) and not _after(one.valid_from, self._as_of) for one in found)

    def successors(self, memory: Memory) -> Iterator[Memory]:
        for _ in range(_LONGEST_CHAIN):
            if not (memory.superseded_by and (later := self._catalog.memory(memory.superseded_by))):
                return
            yield (memory := later)


_OWN = (
    "(json_type(body, '$.sources') IS NULL OR EXISTS (SELECT 1 FROM json_each(body, '$.sources') AS cited "
    "WHERE coalesce(json_extract(cited.value, '$.user') = ?, 1)))"
)
_LEARNED = "coalesce(julianday(json_extract(body, '$.learned_at')) <= julianday(?), 1)"


def _after(moment: datetime | None, limit: datetime | None) -> bool:
    return moment is not None and limit is not None and moment > limit
