"""Messages and memories that may answer a question, each with what every channel gives it."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass

from afterturn.pipeline.recall.links import Links
from afterturn.pipeline.recall.nearness import Nearness, Table
from afterturn.pipeline.recall.postings import Postings
from afterturn.pipeline.recall.question import DAY, Grade, Question
from afterturn.pipeline.recall.scope import Scope
from afterturn.pipeline.store.catalog import IN_LIST, Catalog

_NEIGHBOURS = {-2: 0.3, -1: 0.3, 1: 0.3, 2: 0.15}
"""By distance, the share that a message gains of a term that only its neighbour holds."""
_ANSWER = 0.65
"""The same, where the message before it asked something."""
_SESSION = 0.3
_SPEAKER = 0.45
_DATE = 0.9
_LENGTH = 0.14
_VECTOR = 1.2
_VECTOR_AROUND = 0.3
_TOLD_WITHIN = 5 * DAY
"""What happened on a day is often told a few days later."""
_ROLES = {"user": 1.0, "assistant": 0.85, "tool": 0.5}
_LINK = 1.5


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
        postings, weight = self.postings, self.postings.weight
        seeds = postings.best("messages", breadth) + self._of_the_periods(breadth // 2)
        seeds += self.near.top("messages", breadth // 2) if self.near else ()
        condition, values = self.scope.condition("messages")
        rows = self.catalog.query(
            "SELECT number, session, place, role, at, speaker, size, asks FROM messages WHERE number IN ("
            "SELECT other.number FROM messages AS seed JOIN messages AS other ON other.session = seed.session "
            f"AND other.place BETWEEN seed.place - 1 AND seed.place + 2 WHERE seed.number {IN_LIST}"
            f") AND size{condition}",
            json.dumps(seeds),
            *values,
        ).fetchall()
        numbers = [row[0] for row in rows]
        postings.complete("messages", numbers)
        held, likeness = postings.held["messages"], self._likeness("messages", numbers)
        subject = ~postings.graded[Grade.NAME]
        sessions: defaultdict[str, int] = defaultdict(int)
        places = {}
        for number, session, place, _, _, speaker, _, asks in rows:
            terms = held.get(number, 0) & subject
            sessions[session] |= terms
            places[session, place] = (terms, asks, speaker, likeness.get(number, 0.0))
        hits = []
        for number, session, place, role, at, speaker, size, _ in rows:
            terms = held.get(number, 0)
            around = near_around = 0.0
            for distance, share in _NEIGHBOURS.items():
                if other := places.get((session, place + distance)):
                    share = _ANSWER if distance == -1 and other[1] else share
                    around += share * weight(other[0] & ~terms)
                    near_around = max(near_around, share * other[3])
            channels = {
                "message": weight(terms),
                "neighbours": min(around, 0.7 * weight(sessions[session] & ~terms)),
                "session": _SESSION * weight(sessions[session]),
                "vector": likeness.get(number, 0.0) + _VECTOR_AROUND * near_around,
            }
            base = sum(channels.values())
            channels["length"] = base * _LENGTH * math.log(min(size, 40) / 8) if size > 8 else 0.0
            if self.question.speakers and not self.question.speakers.isdisjoint(speaker.split()):
                channels["speaker"] = base * _SPEAKER
            if self.question.periods and self._in_the_periods(at):
                channels["date"] = (base + 2) * _DATE
            if role != "user":
                channels = {name: share * _ROLES[role] for name, share in channels.items()}
            hits.append(Hit("messages", number, terms, channels))
        return hits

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
        return hits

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
        sql = "SELECT number FROM messages WHERE at BETWEEN ? AND ? LIMIT 500"
        periods = self.question.periods
        then = [
            row[0] for start, end in periods for row in self.catalog.query(sql, start, end + _TOLD_WITHIN)
        ]
        return (self.postings.best("messages", limit, then) or then[:limit]) if then else []
