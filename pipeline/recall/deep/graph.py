"""A store's memories as a graph of links between entities, limited to what the query may see."""

import math
from collections.abc import Iterable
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
from afterturn.pipeline.store.entities import names_of
from afterturn.pipeline.store.queries.entity_facts import memories_about, memories_mentioning
from afterturn.pipeline.store.store import Store

# Per entity, the newest first, so that a much-mentioned entity does not slow the search.
_MAX_LINKS = 200
_MAX_BACKWARD_LINKS = 40
_MAX_SOURCES = 3
"""Source messages shown with an item."""
_MAX_VALUE_WORDS = 8
"""How far into a value an entity is sought. Each try costs a query."""


@dataclass(frozen=True)
class Link:
    memory: Memory
    to: str
    """The normal name of the entity at its far end."""
    relation_words: frozenset[str]
    """Canonical stems of the words that name the relation."""
    other_words: frozenset[str]
    """Canonical stems of the memory's remaining words, without the two entities' names."""
    forward: bool
    """Whether it leads from the memory's subject to its value."""


class Graph:
    """Built for one query. An entity's links are read on first use and cached."""

    def __init__(self, store: Store, query: Query) -> None:
        self._catalog = store.catalog
        self._query = query
        self._scope = Scope(store.catalog, query)
        self._withholding = Withholding(store.catalog, self._scope)
        self._question = read_question(store.catalog, query.text, self._scope.now, self._scope.bounds)
        self._links: dict[str, list[Link]] = {}
        self._own: dict[str, list[Memory]] = {}

    def links(self, entity: str) -> list[Link]:
        if entity not in self._links:
            names = names_of(self._catalog, entity)
            mentions = memories_mentioning(self._catalog, names, self._scope.bounds, _MAX_LINKS)
            self._links[entity] = [
                *(self._link(memory, names, forward=True) for memory in self._facts_about(entity)),
                *(
                    # A subject may have been read as only the end of a name that the memory gives in full.
                    self._link(memory, names, forward=_ends_with(entity, memory))
                    for memory in self._visible(mentions, _MAX_BACKWARD_LINKS)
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
            sources=self._withholding.evidence(memory, cited[:_MAX_SOURCES]),
            kind=memory.kind,
            **memory.annotations(),
            at=cited[0].at if cited else memory.valid_from,
            history=history,
            valid_to=memory.valid_to if history else None,
            channels={"chain": score} if self._query.explain else {},
        )

    def _facts_about(self, entity: str) -> list[Memory]:
        """The memories with this subject, newest first, except that those after the question's period come last."""
        if entity not in self._own:
            names = names_of(self._catalog, entity)
            own = self._visible(
                memories_about(self._catalog, names, self._scope.bounds, _MAX_LINKS), _MAX_LINKS
            )
            end = max((last for _, last in self._question.periods), default=math.inf)
            self._own[entity] = sorted(
                own, key=lambda m: bool(m.valid_from and m.valid_from.timestamp() >= end)
            )
        return self._own[entity]

    def _visible(self, memories: Iterable[Memory], limit: int) -> list[Memory]:
        return [*islice(self._withholding.kept(filter(self._may_see, memories)), limit)]

    def _may_see(self, memory: Memory) -> bool:
        standing, periods = self._scope.standing(memory), self._question.periods
        if standing is Standing.SUPERSEDED and self._question.past:
            return not (periods and memory.valid_to and memory.valid_to.timestamp() < min(periods)[0])
        return standing is Standing.HOLDS

    def _link(self, memory: Memory, names: list[str], *, forward: bool) -> Link:
        relation = frozenset(senses(memory.attribute))
        other_words = senses(" ".join(memory.terms))
        far = self._target(memory) if forward else normal_name(memory.subject)
        if forward:
            # The rest of the value describes the relation: "designer" in "is a designer at Acme".
            relation |= frozenset(senses(memory.value) - senses(far))
            other_words += senses(memory.text) - senses(f"{memory.subject} {memory.value}")
        # "Ada does not work at Acme" says something of both, and leads from neither to the other.
        to = "" if memory.negated or far in names else far
        return Link(memory, to, relation, frozenset(other_words), forward)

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
        if len(endings) > 1 and (known := next(filter(self._facts_about, endings), None)):
            return known
        named = [name for name in map(normal_name, memory.entities) if not value or name in value]
        return named[0] if len(named) == 1 else value

    def is_outdated(self, memory: Memory) -> bool:
        """Whether a later statement gives its subject another value for the attribute. Dated events add up."""
        if not (memory.subject and memory.attribute) or memory.occurred_on:
            return False
        values = (
            other
            for other in self._facts_about(normal_name(memory.subject))
            if other.attribute == memory.attribute and not other.negated
        )
        return normal(next(values, memory).value) != normal(memory.value)


def _ends_with(entity: str, memory: Memory) -> bool:
    return entity.endswith(f" {normal_name(memory.subject)}") and entity not in normal_name(memory.value)
