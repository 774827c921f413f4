"""What a query may see: whose words, from what time, and which memories held then."""

from datetime import UTC, datetime
from enum import Enum, auto

from afterturn.contracts.memories import Memory
from afterturn.contracts.queries import Query
from afterturn.pipeline.recall.nearness import Table


class Standing(Enum):
    HOLDS = auto()
    SUPERSEDED = auto()
    EXPIRED = auto()
    UNSEEN = auto()
    """Another user's, or not yet true or known."""
    BARRED = auto()
    """Forgotten or quarantined, whatever time is asked for."""


class Scope:
    def __init__(self, query: Query) -> None:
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
        if (
            (memory.sources and not any(self.admits(cited.user) for cited in memory.sources))
            or _after(memory.learned_at, self._known_at)
            or _after(memory.valid_from, self._as_of)
        ):
            return Standing.UNSEEN
        ended = not (_after(memory.retired_at, self._known_at) or _after(memory.valid_to, self._as_of))
        if memory.status == "superseded" and ended:
            return Standing.SUPERSEDED
        if memory.expires_on:
            return Standing.EXPIRED if memory.expires_on < self.now.date() else Standing.HOLDS
        return Standing.EXPIRED if memory.status == "expired" and ended else Standing.HOLDS


_OWN = (
    "(json_type(body, '$.sources') IS NULL OR EXISTS (SELECT 1 FROM json_each(body, '$.sources') AS cited "
    "WHERE coalesce(json_extract(cited.value, '$.user') = ?, 1)))"
)
_LEARNED = "coalesce(julianday(json_extract(body, '$.learned_at')) <= julianday(?), 1)"


def _after(moment: datetime | None, limit: datetime | None) -> bool:
    return moment is not None and limit is not None and moment > limit
