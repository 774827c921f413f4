"""Narrowing a query on the index to the time that a question is about."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Table = Literal["messages", "memories"]

_LEARNED_BY = "coalesce(julianday(json_extract(body, '$.learned_at')) <= julianday(?), 1)"


@dataclass(frozen=True)
class TimeBounds:
    as_of: datetime | None = None
    """Only what was true by then, according to the messages' own times."""
    known_at: datetime | None = None
    """Only what the store had learned by then, according to its own clock."""

    def condition(self, table: Table) -> tuple[str, list[object]]:
        """SQL to append to a WHERE clause, and its parameters.

        For memories it only drops those that began too late. Whether one had ended is for the caller to say.
        """
        as_of = self.as_of and self.as_of.timestamp()
        parts: dict[str, object]
        if table == "messages":
            parts = {"at <= ?": as_of, "stored <= ?": self.known_at and self.known_at.timestamp()}
        else:
            parts = {"valid_from <= ?": as_of, _LEARNED_BY: self.known_at and self.known_at.isoformat()}
        given = {sql: value for sql, value in parts.items() if value is not None}
        return "".join(f" AND {sql}" for sql in given), [*given.values()]
