"""Who and what a store knows of, and what held of each, and when.

In a private store two users who name an Alex may mean two people, so each owner's entity is shown apart.
"""

import copy
from contextlib import suppress
from dataclasses import dataclass

from afterturn.contracts.errors import NotFound
from afterturn.contracts.memories import Memory
from afterturn.contracts.results import Timeline
from afterturn.pipeline.reasoning.language.normal_forms import normal_name
from afterturn.pipeline.recall.timeline import timeline
from afterturn.pipeline.store.ownership import EVERYTHING, WITHOUT_USER, View, owner_of
from afterturn.pipeline.store.queries import browsing as queries
from afterturn.pipeline.store.store import Store

_MOST_OWNERS = 20
"""How many owners' timelines of one name are built at once. Each takes queries of its own."""


@dataclass(frozen=True)
class OwnedTimeline:
    timeline: Timeline
    memories: dict[str, Memory]
    """Those that it shows, by id."""


def list_entities(
    store: Store, containing: str, after: tuple[str, str], limit: int
) -> list[queries.EntityRow]:
    by_owner = keeps_owners_apart(store)
    return queries.entity_rows(
        store.catalog, normal_name(containing), by_owner=by_owner, after=after, limit=limit
    )


def keeps_owners_apart(store: Store) -> bool:
    return store.catalog.view == EVERYTHING and store.sharing == "private" and store.catalog.has_users()


def timelines(store: Store, entity: str, max_memories: int) -> tuple[list[OwnedTimeline], int]:
    """A timeline for each owner who knows that name, and how many more owners do.

    There is none if more than `max_memories` name the entity, since building it would take too long.
    """
    if queries.is_named_more_than(store.catalog, normal_name(entity), max_memories):
        return [], 0
    whole = _timeline(store, entity)
    if not keeps_owners_apart(store):
        return [whole], 0
    views = [*dict.fromkeys(map(_owners_view, sorted(whole.memories.values(), key=owner_of)))]
    found = []
    for view in views[:_MOST_OWNERS]:
        part = copy.copy(store)
        part.catalog = store.catalog.within(view)
        with suppress(NotFound):  # Only another owner's alias led to this one's memories.
            found.append(_timeline(part, entity))
    return found, max(len(views) - _MOST_OWNERS, 0)


def _owners_view(memory: Memory) -> View:
    return WITHOUT_USER if WITHOUT_USER.sees(memory) else View((owner_of(memory),))


def _timeline(store: Store, entity: str) -> OwnedTimeline:
    found = timeline(store, entity)
    ids = [
        span.memory
        for spans in (*found.properties.values(), found.relations, found.mentions)
        for span in spans
    ]
    memories = queries.memories_with_ids(store.catalog, ids)
    return OwnedTimeline(found, {memory.id: memory for memory in memories})
