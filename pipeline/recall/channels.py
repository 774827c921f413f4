"""Messages and memories that may answer a question, each with what every channel gives it."""

import math
from dataclasses import dataclass
from functools import reduce
from operator import or_

from afterturn.pipeline.recall.links import Links
from afterturn.pipeline.recall.postings import Postings
from afterturn.pipeline.recall.question import DAY, Grade, Question
from afterturn.pipeline.recall.scope import Scope
from afterturn.pipeline.recall.similarity import Nearness
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.queries import ranking
from afterturn.pipeline.store.queries.time_bounds import Table

_NEIGHBOURS = {-1: 0.42, -2: 0.42, 1: 0.4, 2: 0.25}
"""By distance, the share that a message gains of a term that only its neighbour holds."""
_ANSWER = 0.75
"""The same, where the message before it asked something."""
_BEFORE, _AFTER = 1, 2
"""How many messages around one that matches are scored too."""
_SESSION = 0.3
_SPEAKER = 0.65
_DATE = 0.9
_DATE_ALONE = 2.0
_WHEN = 0.5
_MENTION = 1.0
_ASKS = 0.05
_LONG = 40
_LENGTHS = [0.1 * math.log(max(size, 8) / 8) for size in range(_LONG + 1)]
_SESSION_VECTOR = 0.5
_VECTOR = 1.4
_VECTOR_AROUND = 0.5
_EMBEDS_WELL = 12
_TOLD_WITHIN = 5 * DAY
"""What happened on a day is often told a few days later."""
_MOST_OF_A_PERIOD = 500
"""Messages that are looked at for a period that the question names. It bounds the work for a busy month."""
_ROLES = {"user": 1.0, "assistant": 0.85, "tool": 0.5}
_LINK = 1.5
_REINFORCED = 0.15
"""The share that a memory gains each time its confirmations double, up to `_MOST_REINFORCED` of them."""
_MOST_REINFORCED = 7
_SHARES = ("message", "neighbours", "session", "vector", "substance", "speaker", "date", "when")
_Said = tuple[int, int, float]
"""A message's terms, whether it asks something, and its likeness to the question."""


@dataclass(slots=True)
class Hit:
    table: Table
    number: int
    terms: int
    channels: dict[str, float]

    @property
    def score(self) -> float:
        return sum(self.channels.values())


@dataclass(frozen=True, slots=True)
class Channels:
    catalog: Catalog
    question: Question
    scope: Scope
    postings: Postings
    links: Links
    near: Nearness | None

    def messages(self, breadth: int) -> list[Hit]:
        postings, weight, question = self.postings, self.postings.weight, self.question
        rows = self._around_the_best(breadth)
        numbers = [row.number for row in rows]
        postings.complete("messages", numbers)
        held, likeness = postings.held["messages"], self._likeness("messages", numbers)
        subject = ~postings.graded[Grade.NAME]
        sessions: dict[str, dict[int, _Said]] = {}
        for number, session, place, asks, _, _, _, size, _ in rows:
            # A greeting is near any question that holds the same name.
            near = likeness.get(number, 0.0) * min(1.0, size / _EMBEDS_WELL)
            sessions.setdefault(session, {})[place] = (held.get(number, 0) & subject, asks, near)
        topical = {
            session: _SESSION * weight(reduce(or_, [said[0] for said in places.values()]))
            + _SESSION_VECTOR * max(said[2] for said in places.values())
            for session, places in sessions.items()
        }
        named = {row.speaker for row in rows}
        named = {speaker for speaker in named if not question.speakers.isdisjoint(speaker.split())}
        scored = []
        for number, session, place, asks, role, at, speaker, size, dated in rows:
            places = sessions[session]
            terms, _, near = places[place]
            around, seen = 0.0, terms
            for distance, share in _NEIGHBOURS.items():
                if other := places.get(place + distance):
                    share = _ANSWER if distance == -1 and other[1] else share
                    near += _VECTOR_AROUND * share * other[2]
                    if other[0] & ~seen:
                        around += share * weight(other[0] & ~seen)
                        seen |= other[0]
            own = weight(terms) + (_MENTION if speaker in named or held.get(number, 0) & ~subject else 0.0)
            base = own + around + topical[session] + near
            shares = (
                own,
                around,
                topical[session],
                near,
                base * (_LENGTHS[min(size, _LONG)] - _ASKS * asks),
                base * _SPEAKER if speaker in named else 0.0,
                (base + _DATE_ALONE) * _DATE if question.periods and self._in_the_periods(at) else 0.0,
                base * _WHEN if dated and question.timing else 0.0,
            )
            scored.append((sum(shares) * _ROLES[role], number, shares, _ROLES[role]))
        scored.sort(reverse=True)
        hits = [
            Hit(
                "messages",
                number,
                held.get(number, 0),
                {name: part * trust for name, part in zip(_SHARES, shares, strict=True)},
            )
            for _, number, shares, trust in scored[:breadth]
        ]
        return self._reinforced(hits, "messages")

    def _reinforced(self, hits: list[Hit], table: Table) -> list[Hit]:
        counts = ranking.times_reinforced(self.catalog, table, (hit.number for hit in hits))
        for hit in hits:
            if (times := min(counts.get(hit.number, 0), _MOST_REINFORCED)) > 0:
                hit.channels["reinforced"] = hit.score * _REINFORCED * math.log2(1 + times)
        return hits

    def _around_the_best(self, breadth: int) -> list[ranking.MessageRow]:
        seeds = self.postings.best("messages", breadth) + self._of_the_periods(breadth // 2)
        seeds += self.near.top("messages", breadth) if self.near else ()
        return ranking.message_rows_around(self.catalog, seeds, _BEFORE, _AFTER, self.scope.bounds)

    def memories(self, breadth: int) -> list[Hit]:
        postings, links = self.postings, self.links
        seeds = [*postings.best("memories", breadth), *links.topics, *links.entities]
        numbers = [*{*seeds, *(self.near.top("memories", breadth // 2) if self.near else ())}]
        postings.complete("memories", numbers)
        held, likeness = postings.held["memories"], self._likeness("memories", numbers)
        hits = []
        for number in numbers:
            terms = held.get(number, 0)
            linked = links.entities.get(number, 0)
            channels = {
                "text": postings.weight(terms),
                "entity": postings.weight(linked & ~terms) + (_LINK if linked else 0.0),
                "topic": 2 * _LINK if number in links.topics else 0.0,
                "vector": likeness.get(number, 0.0),
            }
            hits.append(Hit("memories", number, terms | linked, channels))
        return self._reinforced(hits, "memories")

    def _likeness(self, table: Table, numbers: list[int]) -> dict[int, float]:
        """In standard deviations above the store's mean, which suits any embedder."""
        if self.near is None:
            return {}
        mean, deviation = self.near.spread()
        scale = _VECTOR / max(deviation, 0.02)
        return {
            number: max(0.0, (near - mean) * scale) for number, near in self.near.of(table, numbers).items()
        }

    def _in_the_periods(self, at: float) -> bool:
        return any(start <= at < end + _TOLD_WITHIN for start, end in self.question.periods)

    def _of_the_periods(self, limit: int) -> list[int]:
        then = [
            number
            for start, end in self.question.periods
            for number in ranking.messages_said_between(
                self.catalog, start, end + _TOLD_WITHIN, _MOST_OF_A_PERIOD
            )
        ]
        return (self.postings.best("messages", limit, then) or then[:limit]) if then else []
