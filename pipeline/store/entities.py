"""Resolving the names and aliases of an entity."""

from collections.abc import Callable, Set

from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.normal_forms import normal_name
from afterturn.pipeline.store.catalog import Catalog

SAME_AS = "same entity as"
"""The attribute of a memory by which a dream merged two entities."""

_MOST_NAMES = 13
"""Of one entity, its main name included. It bounds the queries that one lookup makes."""

AliasPair = tuple[str, str]
"""An alias and the name that it stands for, both normalised."""


def is_entity_merge(memory: Memory) -> bool:
    return memory.attribute == SAME_AS and bool(memory.aliases)


def names_of(
    catalog: Catalog, name: str, added: Set[AliasPair] = frozenset(), removed: Set[AliasPair] = frozenset()
) -> list[str]:
    """All normalised names of an entity, its main one first. An alias that two entities share is ignored.

    Aliases are looked up, and never written into keys, so forgetting a wrong one parts the entities again.
    `added` and `removed` are changes that are not committed yet.
    """
    aliases, name = _Aliases(catalog, added, removed), normal_name(name)
    main = aliases.main_name(name)
    others = (other for other in _reachable(main, aliases.given_to) if aliases.main_name(other) == main)
    return list(dict.fromkeys([main, name, *sorted(others)]))


class _Aliases:
    """The aliases as a graph. An alias may have aliases of its own, and two names may be each other's."""

    def __init__(self, catalog: Catalog, added: Set[AliasPair], removed: Set[AliasPair]) -> None:
        self._catalog, self._added, self._removed = catalog, added, removed
        self._meanings: dict[str, set[str]] = {}

    def main_name(self, name: str) -> str:
        if not (meanings := self._meanings_of(name)):
            return name
        reached = {one: _reachable(one, self._meanings_of) for one in _reachable(name, self._meanings_of)}
        # A chain ends at a name that is no alias, or in a circle, for which its first name in order stands.
        ends = {
            min(onward)
            for one, onward in reached.items()
            if all(one in reached.get(other, ()) for other in onward)
        }
        if len(ends) == 1:
            return ends.pop()
        return min(meanings) if len(meanings) == 1 else name

    def given_to(self, entity: str) -> set[str]:
        sql = "SELECT DISTINCT alias FROM aliases WHERE entity = ? LIMIT ?"
        held = {(row[0], entity) for row in self._catalog.query(sql, entity, _MOST_NAMES)}
        return {alias for alias, of in {*held, *self._added} - self._removed if of == entity}

    def _meanings_of(self, alias: str) -> set[str]:
        if alias not in self._meanings:
            sql = "SELECT DISTINCT entity FROM aliases WHERE alias = ? LIMIT ?"
            held = {(alias, row[0]) for row in self._catalog.query(sql, alias, _MOST_NAMES)}
            pairs = {*held, *self._added} - self._removed
            self._meanings[alias] = {entity for given, entity in pairs if given == alias}
        return self._meanings[alias]


def _reachable(start: str, neighbours: Callable[[str], set[str]]) -> list[str]:
    """`start` and the names that it leads to, nearest first."""
    found = [start]
    for name in found:
        found += sorted(neighbours(name).difference(found))[: _MOST_NAMES - len(found)]
    return found
