"""The messages and memories that belong to the periods which a question is about, whatever their words."""

import math
from datetime import UTC, datetime
from functools import cached_property

from afterturn.pipeline.recall.question import DAY
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.queries import periods as queries
from afterturn.pipeline.store.queries.time_bounds import TimeBounds

_TOLD_WITHIN = 5 * DAY
"""What happened on a day is often told a few days later."""
_MOST_OF_A_PERIOD = 500
"""Rows of each kind that are looked at for one period. It bounds the work for a busy month."""


class PeriodRows:
    """Rows are given by their numbers. Those that say that something happened then come first."""

    def __init__(self, catalog: Catalog, periods: list[tuple[float, float]], bounds: TimeBounds) -> None:
        self._catalog, self._periods, self._bounds = catalog, periods, bounds

    def memories(self) -> list[int]:
        said = (
            number
            for start, end in self._periods
            for number in queries.memories_said(
                self._catalog, _range(start, end), self._bounds, _MOST_OF_A_PERIOD
            )
        )
        return [*dict.fromkeys([*self._happened, *said])]

    def messages(self) -> list[int]:
        said = (
            number
            for start, end in self._periods
            for span in (_range(start, end), _range(end, end + _TOLD_WITHIN) if end < math.inf else None)
            if span
            for number in queries.messages_said(self._catalog, span, self._bounds, _MOST_OF_A_PERIOD)
        )
        return [*dict.fromkeys([*sorted(self.telling_of_them, reverse=True), *said])]

    @cached_property
    def telling_of_them(self) -> set[int]:
        """The messages that gave a memory of something that happened in a period, whenever they were said."""
        return set(queries.messages_cited_by(self._catalog, self._happened))

    def include_telling_at(self, at: float) -> bool:
        return any(start <= at < end + _TOLD_WITHIN for start, end in self._periods)

    @cached_property
    def _happened(self) -> list[int]:
        return [
            number
            for start, end in self._periods
            for number in queries.memories_that_happened(
                self._catalog, _range(start, end), self._bounds, _MOST_OF_A_PERIOD
            )
        ]


def _range(start: float, end: float) -> TimeBounds:
    """A period leaves out its end, and a range includes it, so the range ends a millisecond earlier."""
    return TimeBounds(since=_moment(start), until=_moment(max(start, end - 0.001)))


def _moment(seconds: float) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if math.isfinite(seconds) else None
