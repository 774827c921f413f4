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
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.entities import names_of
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
    """One row for each entity, however many of its names have memories."""
    by_owner, containing = keeps_owners_apart(store), normal_name(containing)
    found: list[queries.EntityRow] = []
    while len(found) < limit:
        rows = queries.entity_rows(store.catalog, containing, by_owner=by_owner, after=after, limit=limit)
        for row in rows:
            catalog = store.catalog.within(_owners_view(row.latest_memory)) if by_owner else store.catalog
            if whole := _under_all_names(catalog, row, containing):
                found.append(whole)
        if len(rows) < limit:
            break
        after = rows[-1].subject, rows[-1].owner_group
    return found[:limit]


def _under_all_names(catalog: Catalog, row: queries.EntityRow, containing: str) -> queries.EntityRow | None:
    """The row of the whole entity, or None if that is listed in the place of another of its names."""
    names = names_of(catalog, row.subject)
    if len(names) == 1:
        return row
    rows = queries.subject_rows(catalog, names)
    rows.sort(key=lambda one: (one.subject != names[0], one.subject))
    if next(one.subject for one in rows if containing in one.subject) != row.subject:
        return None
    return row._replace(
        memories=sum(one.memories for one in rows),
        latest=max(one.latest or 0 for one in rows),
        latest_memory=rows[0].latest_memory,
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
