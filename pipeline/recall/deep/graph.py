"""A store's memories as links between entities. Only what the query may see is a link."""

import json
from dataclasses import dataclass

from afterturn.contracts.candidates import WE
from afterturn.contracts.events import THE_USER
from afterturn.contracts.memories import Memory
from afterturn.contracts.queries import Query
from afterturn.contracts.results import Item
from afterturn.pipeline.language.words import STOP_WORDS, has_cjk, tokens
from afterturn.pipeline.recall.deep.relations import initials, senses
from afterturn.pipeline.store.catalog import ACTIVE, IN_LIST
from afterturn.pipeline.store.entities import names_of
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.topics import normal, normal_name

_QUESTION_WORDS = 80
_NAME_WORDS = 12
_MOST_LINKS = 200


@dataclass(frozen=True)
class Link:
    memory: Memory
    to: str
    """The normal name of the entity at its far end."""
    senses: frozenset[str]
    """What it says of the two, without their names."""
    forward: bool
    outdated: bool
    """A later statement gives its subject another value for the same attribute."""


class Graph:
    """Lasts for one query. An entity's links are read once, the newest first."""

    def __init__(self, store: Store, query: Query) -> None:
        self._catalog = store.catalog
        self._query = query
        self._links: dict[str, list[Link]] = {}
        self._own: dict[str, list[Memory]] = {}

    def named(self) -> list[str]:
        """The entities that the question names, and its asker if it says "my" or "our"."""
        found = tokens(self._query.text)[:_QUESTION_WORDS]
        phrases = _phrases(found)
        known = self._catalog.query(
            "SELECT value FROM json_each(?) AS phrase "
            "WHERE EXISTS (SELECT 1 FROM memories WHERE subject = phrase.value) "
            "OR EXISTS (SELECT 1 FROM mentions WHERE entity = phrase.value) "
            "OR EXISTS (SELECT 1 FROM aliases WHERE alias = phrase.value)",
            json.dumps([*phrases]),
        )
        names = [row[0] for row in known]
        # "New York Times" does not name New York.
        names = [name for name in names if not any(phrases[name] < phrases[other] for other in names)]
        if {"i", "my", "me"}.intersection(found) or "我" in self._query.text.replace("我们", ""):
            names.append(normal_name(self._query.user or THE_USER))
        if {"we", "our"}.intersection(found) or "我们" in self._query.text:
            names.append(WE)
        return names

    def links(self, entity: str) -> list[Link]:
        if entity not in self._links:
            names = names_of(self._catalog, entity)
            mentions = f"number IN (SELECT memory FROM mentions WHERE entity {IN_LIST})"
            self._links[entity] = [
                *(self._link(memory, names, forward=True) for memory in self._said_of(entity)),
                *(
                    self._link(memory, names, forward=False)
                    for memory in self._visible(mentions, names)
                    if normal_name(memory.subject) not in names
                ),
            ]
        return self._links[entity]

    def item(self, link: Link, score: float) -> Item:
        memory = link.memory
        return Item(type="memory", id=memory.id, text=memory.text, score=score, sources=memory.sources)

    def _said_of(self, entity: str) -> list[Memory]:
        if entity not in self._own:
            self._own[entity] = self._visible(f"subject {IN_LIST}", names_of(self._catalog, entity))
        return self._own[entity]

    def _visible(self, where: str, names: list[str]) -> list[Memory]:
        order = f"ORDER BY valid_from DESC, number DESC LIMIT {_MOST_LINKS}"
        return list(self._catalog.memories(f"{where} AND {ACTIVE} {order}", json.dumps(names)))

    def _link(self, memory: Memory, names: list[str], *, forward: bool) -> Link:
        said = senses(memory.text) - senses(f"{memory.subject} {memory.value}")
        said += senses(" ".join([memory.attribute, *memory.terms]))
        far = _object(memory) if forward else normal_name(memory.subject)
        # "Ada does not work at Acme" says something of both, and leads from neither to the other.
        to = "" if memory.negated or far in names else far
        return Link(memory, to, frozenset(said) | initials(memory.attribute), forward, self._outdated(memory))

    def _outdated(self, memory: Memory) -> bool:
        if not (memory.subject and memory.attribute) or memory.kind != "fact":
            return False
        rivals = (
            other
            for other in self._said_of(normal_name(memory.subject))
            if other.attribute == memory.attribute and not other.negated
        )
        return normal(next(rivals, memory).value) != normal(memory.value)


def _object(memory: Memory) -> str:
    """Its value, or the one named thing within it: Acme, of "a designer at Acme"."""
    value = normal_name(memory.value)
    named = [name for name in map(normal_name, memory.entities) if not value or name in value]
    return named[0] if len(named) == 1 else value


def _phrases(found: list[str]) -> dict[str, set[tuple[int, int]]]:
    """Each run of words that could be a name, with the places of its parts. Chinese runs by characters."""
    parts = [
        (number, part) for number, word in enumerate(found) for part in (word if has_cjk(word) else [word])
    ][: 2 * _QUESTION_WORDS]
    phrases: dict[str, set[tuple[int, int]]] = {}
    for first in range(len(parts)):
        phrase, places = "", set()
        for place, (number, part) in enumerate(parts[first : first + _NAME_WORDS], first):
            phrase += part if not phrase or parts[place - 1][0] == number else f" {part}"
            places.add((number, place))
            if phrase not in STOP_WORDS:
                phrases.setdefault(phrase, set()).update(places)
    return phrases
