"""A store's memories as links between entities. Only what the query may see is a link."""

import json
import math
from dataclasses import dataclass
from itertools import islice

from afterturn.contracts.memories import Memory
from afterturn.contracts.queries import Query
from afterturn.contracts.results import Item
from afterturn.pipeline.reasoning.language.grammar_words import PREPOSITIONS
from afterturn.pipeline.reasoning.language.normal_forms import normal, normal_name
from afterturn.pipeline.reasoning.language.synonyms import senses
from afterturn.pipeline.recall.question import read_question
from afterturn.pipeline.recall.scope import Scope, Standing
from afterturn.pipeline.recall.withholding import Withholding
from afterturn.pipeline.store.catalog import IN_LIST
from afterturn.pipeline.store.entities import names_of
from afterturn.pipeline.store.store import Store

_MOST_LINKS = 200
_MOST_BACKWARD = 40
_MOST_SOURCES = 3
_MAX_VALUE_WORDS = 8
"""How far into a value an entity is sought. Each try costs a query."""


@dataclass(frozen=True)
class Link:
    memory: Memory
    to: str
    """The normal name of the entity at its far end."""
    senses: frozenset[str]
    """Those of the relation itself."""
    asides: frozenset[str]
    """Those of its other words, without the two names."""
    forward: bool


class Graph:
    """Lasts for one query. An entity's links are read once, the newest first."""

    def __init__(self, store: Store, query: Query) -> None:
        self._catalog = store.catalog
        self._query = query
        self._scope = Scope(store.catalog, query)
        self._withholding = Withholding(store.catalog, self._scope)
        self._question = read_question(store.catalog, query.text, self._scope.now)
        self._links: dict[str, list[Link]] = {}
        self._own: dict[str, list[Memory]] = {}

    def links(self, entity: str) -> list[Link]:
        if entity not in self._links:
            names = names_of(self._catalog, entity)
            mentions = f"number IN (SELECT memory FROM mentions WHERE entity {IN_LIST})"
            self._links[entity] = [
                *(self._link(memory, names, forward=True) for memory in self._said_of(entity)),
                *(
                    # A subject may have been read as only the end of a name that the memory gives in full.
                    self._link(memory, names, forward=_ends_with(entity, memory))
                    for memory in self._visible(mentions, names, _MOST_BACKWARD)
                    if normal_name(memory.subject) not in names
                ),
            ]
        return self._links[entity]

    def item(self, link: Link, score: float) -> Item:
        memory, scope = link.memory, self._scope
        cited = scope.evidence(memory)
        history = scope.standing(memory) is not Standing.HOLDS
        score = round(max(score, 0.0), 3)
        return Item(
            type="memory",
            id=memory.id,
            text=memory.text,
            score=score,
            user=memory.user,
            shared=memory.shared,
            sources=self._withholding.evidence(memory, cited[:_MOST_SOURCES]),
            kind=memory.kind,
            at=cited[0].at if cited else memory.valid_from,
            history=history,
            valid_to=memory.valid_to if history else None,
            channels={"chain": score} if self._query.explain else {},
        )

    def _said_of(self, entity: str) -> list[Memory]:
        """What held in the period that the question names comes first."""
        if entity not in self._own:
            own = self._visible(f"subject {IN_LIST}", names_of(self._catalog, entity), _MOST_LINKS)
            end = max((last for _, last in self._question.periods), default=math.inf)
            self._own[entity] = sorted(
                own, key=lambda m: bool(m.valid_from and m.valid_from.timestamp() >= end)
            )
        return self._own[entity]

    def _visible(self, where: str, names: list[str], limit: int) -> list[Memory]:
        within, values = self._scope.condition("memories")
        sql = f"{where}{within} ORDER BY valid_from DESC, number DESC LIMIT {_MOST_LINKS}"
        memories = self._catalog.memories(sql, json.dumps(names), *values)
        return [*islice(self._withholding.kept(filter(self._may_see, memories)), limit)]

    def _may_see(self, memory: Memory) -> bool:
        standing, periods = self._scope.standing(memory), self._question.periods
        if standing is Standing.SUPERSEDED and self._question.past:
            return not (periods and memory.valid_to and memory.valid_to.timestamp() < min(periods)[0])
        return standing is Standing.HOLDS

    def _link(self, memory: Memory, names: list[str], *, forward: bool) -> Link:
        relation = frozenset(senses(memory.attribute))
        asides = senses(" ".join(memory.terms))
        far = self._target(memory) if forward else normal_name(memory.subject)
        if forward:
            # The rest of the value describes the relation: "designer" in "is a designer at Acme".
            relation |= frozenset(senses(memory.value) - senses(far))
            asides += senses(memory.text) - senses(f"{memory.subject} {memory.value}")
        # "Ada does not work at Acme" says something of both, and leads from neither to the other.
        to = "" if memory.negated or far in names else far
        return Link(memory, to, relation, frozenset(asides), forward)

    def _target(self, memory: Memory) -> str:
        """The entity that a memory's value refers to: Acme, in "a designer at Acme".

        That is the longest end of the value about which something is known, or else the one name in it.
        """
        value = normal_name(memory.value)
        words = value.split()
        # A name is only sought after a preposition, so that "New York" does not lead to York.
        endings = [
            normal_name(" ".join(words[place:]))
            for place in range(min(len(words), _MAX_VALUE_WORDS))
            if place == 0 or words[place - 1] in PREPOSITIONS
        ]
        if len(endings) > 1 and (known := next(filter(self._said_of, endings), None)):
            return known
        named = [name for name in map(normal_name, memory.entities) if not value or name in value]
        return named[0] if len(named) == 1 else value

    def is_outdated(self, memory: Memory) -> bool:
        """Whether a later statement gives its subject another value for the attribute. Dated events add up."""
        if not (memory.subject and memory.attribute) or memory.occurred_on:
            return False
        rivals = (
            other
            for other in self._said_of(normal_name(memory.subject))
            if other.attribute == memory.attribute and not other.negated
        )
        return normal(next(rivals, memory).value) != normal(memory.value)


def _ends_with(entity: str, memory: Memory) -> bool:
    return entity.endswith(f" {normal_name(memory.subject)}") and entity not in normal_name(memory.value)
