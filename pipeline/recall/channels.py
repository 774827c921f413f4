"""Scoring messages and memories for a question. A score is a sum of channels, which `--explain` shows.

Unless a constant says otherwise, it is in the unit of term weights: a rare word weighs about 5, a common one 1.
The values were chosen on LoCoMo and BEAM.
"""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from afterturn.pipeline.reasoning.language.common_words import Grade
from afterturn.pipeline.recall.links import Links
from afterturn.pipeline.recall.period_rows import PeriodRows
from afterturn.pipeline.recall.postings import Postings
from afterturn.pipeline.recall.question import SearchQuestion
from afterturn.pipeline.recall.scope import Scope
from afterturn.pipeline.recall.similarity import Nearness
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.queries import ranking
from afterturn.pipeline.store.queries.full_text import Corpus
from afterturn.pipeline.store.queries.periods import within
from afterturn.pipeline.store.queries.time_bounds import Table
from afterturn.pipeline.store.queries.versions import replaced_topics

_NEIGHBOURS = {-1: 0.42, -2: 0.42, 1: 0.4, 2: 0.25}
"""By distance, the share that a message gains of a term that only its neighbour contains."""
_ANSWER = 0.75
"""The same, where the message before it asked something."""
_FROM_A_REPLY = 0.35
"""How much of that share a user's message takes from a long reply, which touches on many things."""
_BEFORE, _AFTER = 1, 2
"""How many messages around one that matches are scored too."""
_SESSION = 0.3
"""The share that a message gains of the terms in its session's other candidates."""
_SPEAKER = 0.65
"""The share that a message gains if the question names its speaker."""
_MENTION = 1.0
"""For being said by, or naming, someone whom the question names."""
_DATE, _DATE_ALONE = 0.9, 2.0
"""The share that a message gains if it is from a period that the question names, and what that is worth alone."""
_WHEN = 0.5
"""The share that a message gains if it gives a time and the question asks for one."""
_ASKS = 0.05
"""The share that a message loses if it asks something: it more likely raises a subject than answers."""
_SUBSTANTIAL_WORDS = 40
_SUBSTANCE = [0.1 * math.log(max(size, 8) / 8) for size in range(_SUBSTANTIAL_WORDS + 1)]
"""By its number of search words, the share that a message gains for saying more."""
_LENGTH_PENALTY = 0.3
"""Beyond the usual length of its role, each further such length adds this to the divisor of its terms, as in BM25."""
_WEAKEST, _WEAKEST_ASKED_FOR = 0.4, 0.9
"""The least that its terms then count for: in any message, and in a reply when replies are asked for."""
_ROLES = {"user": 1.0, "assistant": 0.6, "tool": 0.4}
"""Most questions are about what the user said. These multiply the whole score."""
_ROLES_WHEN_ASKED = {"user": 1.0, "assistant": 1.7, "tool": 1.4}
"""The same, where the question is about what the assistant said or found."""
_VECTOR = 1.4
"""For each standard deviation by which a text is nearer to the question than the store's mean."""
_VECTOR_AROUND, _SESSION_VECTOR = 0.5, 0.5
"""The shares of that which its neighbours and its session gain."""
_EMBEDS_WELL_WORDS = 12
"""A shorter text's vector counts less: a greeting is near any question that has the same name in it."""
_LINK = 1.5
"""For a memory about an entity that the question names. Its exact topic is worth twice that."""
_REINFORCED, _MOST_REINFORCED = 0.15, 7
"""The share that a memory gains each time its confirmations double, and up to how many count."""
_OLD_VALUES = 1
"""How many replaced values of one topic are followed, unless the question is about the past."""
_CHANNELS = ("message", "neighbours", "session", "vector", "substance", "speaker", "date", "when")


class _Match(NamedTuple):
    """What a message has in common with the question."""

    terms: int
    strength: float
    """What its terms count for: 1, or less for a long message."""
    is_long_reply: bool
    asks: int
    nearness: float


@dataclass(slots=True)
class Hit:
    table: Table
    number: int
    terms: int
    channels: dict[str, float]

    @property
    def score(self) -> float:
        return sum(self.channels.values())


@dataclass(frozen=True)
class Channels:
    catalog: Catalog
    question: SearchQuestion
    scope: Scope
    postings: Postings
    links: Links
    near: Nearness | None

    def messages(self, breadth: int) -> list[Hit]:
        """The best `breadth` messages, among those that match and their neighbours."""
        postings, question = self.postings, self.question
        rows = self._candidates(breadth)
        postings.complete("user", [row.number for row in rows if row.role == "user"])
        postings.complete("reply", [row.number for row in rows if row.role != "user"])
        held = postings.held["user"] | postings.held["reply"]
        sessions = self._matches(rows, held)
        topical = {session: self._session_score(matches) for session, matches in sessions.items()}
        speakers = {row.speaker for row in rows}
        named = {speaker for speaker in speakers if not question.speakers.isdisjoint(speaker.split())}
        roles = _ROLES_WHEN_ASKED if question.about_replies else _ROLES
        names = postings.graded[Grade.NAME]
        # People who chat stay on a subject for several turns. With an assistant, the next turn may be anything.
        with_replies = {row.session for row in rows if row.role != "user"}
        scored = []
        for number, session, place, asks, role, at, speaker, size, dated in rows:
            weight = postings.weight if role == "user" else postings.reply_weight
            matches = sessions[session]
            terms, strength, _, _, near = matches[place]
            in_period = bool(question.periods) and self._in_the_periods(number, at)
            if session in with_replies and not (terms or near or in_period or _answers(matches, place, role)):
                continue
            around, seen = 0.0, terms
            for distance, share in _NEIGHBOURS.items():
                if other := matches.get(place + distance):
                    share = _ANSWER if distance == -1 and other.asks and not other.is_long_reply else share
                    share *= _FROM_A_REPLY if other.is_long_reply else 1.0
                    near += _VECTOR_AROUND * share * other.nearness
                    if other.terms & ~seen:
                        around += share * other.strength * weight(other.terms & ~seen)
                        seen |= other.terms
            own = strength * weight(terms) + (
                _MENTION if speaker in named or held.get(number, 0) & names else 0.0
            )
            # Between people, short turns and questions are mostly filler. To an assistant, they are the point.
            substance = _SUBSTANCE[min(size, _SUBSTANTIAL_WORDS)] - _ASKS * asks
            base = own + around + topical[session] + near
            shares = (
                own,
                around,
                topical[session],
                near,
                0.0 if session in with_replies else base * substance,
                base * _SPEAKER if speaker in named else 0.0,
                (base + _DATE_ALONE) * _DATE if in_period else 0.0,
                base * _WHEN if dated and question.timing else 0.0,
            )
            scored.append((sum(shares) * roles[role], number, shares, roles[role]))
        scored.sort(reverse=True)
        hits = [
            Hit(
                "messages",
                number,
                held.get(number, 0),
                {name: part * factor for name, part in zip(_CHANNELS, shares, strict=True)},
            )
            for _, number, shares, factor in scored[:breadth]
        ]
        return self._reinforced(hits, "messages")

    def _matches(self, rows: list[ranking.MessageRow], held: dict[int, int]) -> dict[str, dict[int, _Match]]:
        """By session, and then by place."""
        likeness = self._likeness("messages", [row.number for row in rows])
        without_names = ~self.postings.graded[Grade.NAME]
        usual = {}
        least = _SUBSTANTIAL_WORDS // 2 if any(row.role != "user" for row in rows) else _SUBSTANTIAL_WORDS
        for role in {row.role for row in rows}:
            sizes = sorted(row.size for row in rows if row.role == role)
            usual[role] = max(sizes[len(sizes) // 2], least)
        sessions: dict[str, dict[int, _Match]] = {}
        for number, session, place, asks, role, _, _, size, _ in rows:
            strength = 1 / (1 + _LENGTH_PENALTY * (size / usual[role] - 1)) if size > usual[role] else 1.0
            least_strength = (
                _WEAKEST_ASKED_FOR if role != "user" and self.question.about_replies else _WEAKEST
            )
            sessions.setdefault(session, {})[place] = _Match(
                held.get(number, 0) & without_names,
                max(strength, least_strength),
                role != "user" and size > _SUBSTANTIAL_WORDS,
                asks,
                likeness.get(number, 0.0) * min(1.0, size / _EMBEDS_WELL_WORDS) if likeness else 0.0,
            )
        return sessions

    def _session_score(self, matches: dict[int, _Match]) -> float:
        terms = 0
        for match in matches.values():
            terms |= 0 if match.is_long_reply else match.terms
        return _SESSION * self.postings.weight(terms) + _SESSION_VECTOR * max(
            m.nearness for m in matches.values()
        )

    def _reinforced(self, hits: list[Hit], table: Table) -> list[Hit]:
        counts = ranking.times_reinforced(self.catalog, table, (hit.number for hit in hits))
        for hit in hits:
            if times := min(counts.get(hit.number, 0), _MOST_REINFORCED):
                hit.channels["reinforced"] = hit.score * _REINFORCED * math.log2(1 + times)
        return hits

    def _candidates(self, breadth: int) -> list[ranking.MessageRow]:
        """Each role has places of its own among the seeds, so that replies cannot crowd out users' messages."""
        replies = breadth if self.question.about_replies else breadth // 3
        seeds = self._with_few_old_values("messages", self.postings.best("user", breadth))
        seeds += self.postings.best("reply", replies)
        seeds += self._of_the_periods(breadth // 2)
        seeds += self._with_few_old_values("messages", self._nearest("messages", breadth))
        return ranking.message_rows_around(self.catalog, seeds, _BEFORE, _AFTER, self.scope.bounds)

    def memories(self, breadth: int) -> list[Hit]:
        postings, links = self.postings, self.links
        seeds = [*postings.best("memory", breadth), *links.topics, *links.entities]
        of_the_periods = self._periods.memories() if self.question.periods else []
        seeds += (
            self._best_among("memory", of_the_periods, "memories", breadth // 2) if of_the_periods else ()
        )
        dated = set(of_the_periods)
        numbers = [*{*seeds, *self._nearest("memories", breadth // 2)}]
        if self.scope.bounds.has_range or (
            self.near and self.catalog.hides_rows
        ):  # Vectors know no time or view.
            numbers = within(self.catalog, "memories", numbers, self.scope.bounds)
        postings.complete("memory", numbers)
        held, likeness = postings.held["memory"], self._likeness("memories", numbers)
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
            if number in dated:
                channels["date"] = (sum(channels.values()) + _DATE_ALONE) * _DATE
            hits.append(Hit("memories", number, terms | linked, channels))
        hits = sorted(self._reinforced(hits, "memories"), key=lambda hit: (-hit.score, -hit.number))
        kept = set(self._with_few_old_values("memories", [hit.number for hit in hits]))
        return [hit for hit in hits if hit.number in kept]

    def _with_few_old_values(self, table: Table, numbers: list[int]) -> list[int]:
        """The rows, best first, without most of a topic's replaced values: they all lead to the same one."""
        question = self.question
        if question.past or question.periods or (question.bygone and question.timing):
            return numbers
        if len(numbers) <= _OLD_VALUES:
            return numbers
        topics = replaced_topics(self.catalog, table, numbers, self.scope.now.timestamp())
        seen, kept = Counter[tuple[str, str]](), []
        for number in numbers:
            if topic := topics.get(number):
                seen[topic] += 1
            if not topic or seen[topic] <= _OLD_VALUES:
                kept.append(number)
        return kept

    def _nearest(self, table: Table, limit: int) -> list[int]:
        if self.near is None:
            return []
        # Vectors know no filter or owner, and a reader's few rows are seldom among the nearest of the whole store.
        is_narrowed = self.catalog.only or self.catalog.hides_owners
        among = ranking.all_numbers(self.catalog, table) if is_narrowed else None
        return list(self.near.top(table, limit, among))

    def _likeness(self, table: Table, numbers: list[int]) -> dict[int, float]:
        """In standard deviations above the store's mean, which suits any embedder."""
        if self.near is None:
            return {}
        mean, deviation = self.near.spread()
        scale = _VECTOR / max(deviation, 0.02)
        return {
            number: max(0.0, (near - mean) * scale) for number, near in self.near.of(table, numbers).items()
        }

    def _in_the_periods(self, number: int, at: float) -> bool:
        return number in self._periods.telling_of_them or self._periods.include_telling_at(at)

    def _of_the_periods(self, limit: int) -> list[int]:
        if not self.question.periods:
            return []
        return self._best_among("user", self._periods.messages(), "messages", limit)

    def _best_among(self, corpus: Corpus, numbers: list[int], table: Table, limit: int) -> list[int]:
        """Those that match best by words, then those that are nearest in meaning, then the first."""
        self.postings.complete(corpus, numbers)
        held, likeness = self.postings.held[corpus], self._likeness(table, numbers)
        return sorted(numbers, key=lambda n: (-self.postings.weight(held.get(n, 0)), -likeness.get(n, 0.0)))[
            :limit
        ]

    @cached_property
    def _periods(self) -> PeriodRows:
        return PeriodRows(self.catalog, self.question.periods, self.scope.bounds)


def _answers(matches: dict[int, _Match], place: int, role: str) -> bool:
    """Whether a message is the reply to one that matches: to a user's, or to a question put to the user."""
    before = matches.get(place - 1)
    return bool(before and before.terms and (role != "user" or (before.asks and not before.is_long_reply)))
