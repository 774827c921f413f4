"""Resolving the names and aliases of an entity."""

from collections.abc import Mapping, Set

from afterturn.pipeline.reasoning.language.normal_forms import normal_name
from afterturn.pipeline.store.catalog import Catalog

_NO_DRAFT: Mapping[str, Set[str]] = {}
_MOST_NAMES = 12


def names_of(catalog: Catalog, name: str, drafted: Mapping[str, Set[str]] = _NO_DRAFT) -> list[str]:
    """All normalised names of an entity, its main one first. An alias that two entities share is ignored.

    Aliases are looked up, and never written into keys, so forgetting a wrong one parts the entities again.
    `drafted` maps aliases to entities, for memories that are not committed yet.
    """

    def owners(alias: str) -> set[str]:
        held = catalog.query("SELECT entity FROM aliases WHERE alias = ?", alias)
        return {row[0] for row in held} | set(drafted.get(alias, ()))

    name = normal_name(name)
    entity = found.pop() if len(found := owners(name)) == 1 else name
    held = catalog.query("SELECT DISTINCT alias FROM aliases WHERE entity = ? LIMIT ?", entity, _MOST_NAMES)
    aliases = {row[0] for row in held} | {alias for alias, of in drafted.items() if entity in of}
    return list(dict.fromkeys([entity, name, *sorted(alias for alias in aliases if len(owners(alias)) == 1)]))
