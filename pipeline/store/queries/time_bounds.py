"""Narrowing a query on the index to the time that a question is about."""

import math
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

Table = Literal["messages", "memories"]

_LEARNED_BY = "coalesce(julianday(json_extract(body, '$.learned_at')) <= julianday(?), 1)"
HAPPENED = "last_day >= ? AND first_day <= ?"
"""For a row of `occurrences`: its days overlap the range. It takes `TimeBounds.days`."""
_IN_RANGE: dict[Table, str] = {
    # Recall cuts the sentences that gave a memory from outside the range, so the rest of that message counts.
    "messages": (
        "(EXISTS (SELECT 1 FROM evidence WHERE evidence.session = messages.session AND evidence.message = messages.id "
        f"AND EXISTS (SELECT 1 FROM occurrences WHERE occurrences.memory = evidence.memory AND {HAPPENED})) "
        "OR at BETWEEN ? AND ?)"
    ),
    "memories": (
        f"coalesce((SELECT {HAPPENED} FROM occurrences WHERE occurrences.memory = memories.number), "
        "EXISTS (SELECT 1 FROM (SELECT memories.valid_from AS said UNION ALL SELECT at FROM evidence "
        "CROSS JOIN messages ON messages.session = evidence.session AND messages.id = evidence.message "
        "WHERE evidence.memory = memories.number) WHERE said BETWEEN ? AND ?))"
    ),
}
"""Each takes `TimeBounds.days` and then `TimeBounds.seconds`."""


@dataclass(frozen=True)
class TimeBounds:
    as_of: datetime | None = None
    """Only what was true by then, according to the messages' own times."""
    known_at: datetime | None = None
    """Only what the store had learned by then, according to its own clock."""
    since: datetime | None = None
    """With `until`: only what happened in this range or, if that is not known, was said in it. Ends included."""
    until: datetime | None = None

    @property
    def has_range(self) -> bool:
        return bool(self.since or self.until)

    @property
    def days(self) -> tuple[str, str]:
        """The range's first and last day, in ISO 8601. Each is the day in the offset that its time was given in."""
        first, last = (
            self.since.date() if self.since else date.min,
            self.until.date() if self.until else date.max,
        )
        return first.isoformat(), last.isoformat()

    @property
    def seconds(self) -> tuple[float, float]:
        """The range in Unix time."""
        return (
            self.since.timestamp() if self.since else -math.inf,
            self.until.timestamp() if self.until else math.inf,
        )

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
        condition, values = "".join(f" AND {sql}" for sql in given), [*given.values()]
        if self.has_range:
            return f"{condition} AND {_IN_RANGE[table]}", [*values, *self.days, *self.seconds]
        return condition, values
