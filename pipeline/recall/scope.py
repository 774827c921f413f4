"""The time that a query asks about, and which memories held then. Whose they are is the catalog's concern."""

from collections.abc import Iterator
from datetime import UTC, datetime
from enum import Enum, auto
from itertools import pairwise

from afterturn.contracts.memories import Evidence, Memory
from afterturn.contracts.queries import Query
from afterturn.pipeline.store import filters
from afterturn.pipeline.store.catalog import LONGEST_CHAIN, Catalog
from afterturn.pipeline.store.occurrence import days_of
from afterturn.pipeline.store.ownership import owner_of
from afterturn.pipeline.store.queries.time_bounds import TimeBounds
from afterturn.pipeline.store.queries.versions import last_replaced


class Standing(Enum):
    """The state of a memory at the time that a query asks about."""

    HOLDS = auto()
    SUPERSEDED = auto()
    EXPIRED = auto()
    UNSEEN = auto()
    """Not yet true, not yet known, or outside the range or the filter that is asked for."""
    BARRED = auto()
    """Forgotten, quarantined or past its `expires`, whatever time is asked for."""


class Scope:
    def __init__(self, catalog: Catalog, query: Query) -> None:
        self._catalog = catalog
        self._as_of, self._known_at = query.as_of, query.known_at
        self.bounds = TimeBounds(query.as_of, query.known_at, query.since, query.until)
        self.now = query.as_of or query.known_at or datetime.now(UTC)
        self._next: dict[str, Memory | None] = {}
        self._last_replaced: dict[tuple[str, str], Memory | None] = {}

    def evidence(self, memory: Memory) -> list[Evidence]:
        """What the reader may see of its sources, latest first, and by the time asked about if any were."""
        cited = [*filter(self._catalog.shows_evidence, reversed(memory.sources))]
        if only := self._catalog.only:
            cited = [
                one
                for one in cited
                if only.session in (None, one.session) and only.agent in (None, one.agent)
            ]
        cited = [source for source in cited if not source.at or source.at <= self.now] or cited
        if self.bounds.has_range:
            return [source for source in cited if self._is_in_range(source.at)] or cited
        return cited

    def standing(self, memory: Memory) -> Standing:
        standing = self.standing_whatever_the_range(memory)
        if standing is Standing.BARRED:
            return standing
        # A query gives only memories that match the filter, but links and messages lead to others.
        if self._catalog.only and not filters.matches(memory, self._catalog.only):
            return Standing.UNSEEN
        return Standing.UNSEEN if self.bounds.has_range and not self._lies_in_range(memory) else standing

    def standing_whatever_the_range(self, memory: Memory) -> Standing:
        if memory.status in ("archived", "quarantined") or self._catalog.has_expired(memory):
            return Standing.BARRED
        if not self._knows(memory) or _after(memory.valid_from, self._as_of):
            return Standing.UNSEEN
        if memory.status == "superseded":
            memory = self._catalog.as_seen(memory)
        ended = not (_after(memory.retired_at, self._known_at) or _after(self._end(memory), self._as_of))
        if memory.status == "superseded" and ended:
            return Standing.SUPERSEDED
        if memory.expires_on:
            return Standing.EXPIRED if memory.expires_on < self.now.date() else Standing.HOLDS
        return Standing.EXPIRED if memory.status == "expired" and ended else Standing.HOLDS

    def successors(self, memory: Memory) -> Iterator[Memory]:
        return self._catalog.successors(memory)

    def successor(self, memory: Memory) -> Memory | None:
        if memory.id not in self._next:
            self._next[memory.id] = next(self.successors(memory), None)
        return self._next[memory.id]

    def toward_current(self, memory: Memory) -> Iterator[Memory]:
        """Its successors, passing over a run of replaced values on one topic, however long that is."""
        passed = {memory.id}  # An edit can make a circle of links.
        while (later := self.successor(memory)) and later.id not in passed and len(passed) <= LONGEST_CHAIN:
            passed.add(later.id)
            memory = self._end_of_run(later) if later.key == memory.key else later
            yield memory

    def _end_of_run(self, memory: Memory) -> Memory:
        if memory.status != "superseded" or not (memory.key and memory.valid_to):
            return memory
        if (topic := (owner_of(memory), memory.key)) not in self._last_replaced:
            self._last_replaced[topic] = last_replaced(self._catalog, *topic, self.now.timestamp())
        last = self._last_replaced[topic]
        if not (last and last.valid_to and last.valid_to >= memory.valid_to and last.user == memory.user):
            return memory
        # "It is not MySQL" has a timeline of its own, beside that of what it is.
        return memory if memory.single and (memory.negated or last.negated) else last

    def _lies_in_range(self, memory: Memory) -> bool:
        """The same rule as `TimeBounds.condition` gives for memories."""
        if days := days_of(memory):
            first, last = self.bounds.days
            return days[1].isoformat() >= first and days[0].isoformat() <= last
        said = (source.at for source in memory.sources if self._catalog.view.sees(source))
        return any(map(self._is_in_range, [memory.valid_from, *said]))

    def _is_in_range(self, moment: datetime | None) -> bool:
        start, end = self.bounds.seconds
        return moment is not None and start <= moment.timestamp() <= end

    def _knows(self, memory: Memory) -> bool:
        return not _after(memory.learned_at, self._known_at)

    def _end(self, memory: Memory) -> datetime | None:
        """A version that arrived after `known_at` has not cut it short."""
        if self._as_of and self._known_at:
            for earlier, later in pairwise([memory, *self.successors(memory)]):
                if self._knows(later):
                    return earlier.valid_to
        return memory.valid_to


def _after(moment: datetime | None, limit: datetime | None) -> bool:
    return moment is not None and limit is not None and moment > limit
