"""Who and what a store knows of, and what held of each, and when.

In a private store two users who name an Alex may mean two people, so each owner's entity is shown apart.
"""

import copy
import json
from contextlib import suppress
from dataclasses import dataclass

from fastapi import Request, Response

from afterturn.contracts.errors import NotFound
from afterturn.contracts.memories import Memory
from afterturn.contracts.results import Timeline
from afterturn.pipeline.reasoning.language.normal_forms import normal_name
from afterturn.pipeline.recall.timeline import timeline
from afterturn.pipeline.store.catalog import IN_LIST
from afterturn.pipeline.store.ownership import EVERYTHING, WITHOUT_USER, View, owner_of
from afterturn.pipeline.store.store import Store
from afterturn.workers.web.dashboard.pages import PAGE_ROWS, pages, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, Narrowed, Words

reading = pages("read", PREFIX)
ROUTERS = (reading,)

LONGEST_TIMELINE = 3000
_MOST_OWNERS = 20
"""Timelines of one name on a page. Each takes queries of its own."""


@dataclass(frozen=True)
class OwnedTimeline:
    timeline: Timeline
    memories: dict[str, Memory]
    """Those that it shows, by id."""


@reading.get("/entities")
def entities(request: Request, held: Narrowed, q: Words = "", after: str = "") -> Response:
    apart = _keeps_owners_apart(held)
    # What has no user is one group, shared or not. `after` is a subject, then a line break and a group.
    after_subject, _, after_group = after.partition("\n")
    rows = held.catalog.query(
        "SELECT subject, CASE WHEN ?1 AND owner NOT IN (SELECT value FROM json_each(?2)) THEN owner ELSE '' END "
        "AS owners, count(*) AS memories, max(valid_from) AS latest, body FROM memories "
        "WHERE subject != '' AND subject >= ?3 AND (subject, owners) > (?3, ?4) AND instr(subject, ?5) "
        "AND status NOT IN ('archived', 'quarantined') GROUP BY subject, owners ORDER BY subject, owners LIMIT ?6",
        apart,
        json.dumps(WITHOUT_USER.owners),
        after_subject,
        after_group,
        normal_name(q),
        PAGE_ROWS + 1,
    ).fetchall()
    more = "{subject}\n{owners}".format_map(rows[PAGE_ROWS - 1]) if len(rows) > PAGE_ROWS else None
    shown = [(row, Memory.model_validate_json(row["body"])) for row in rows[:PAGE_ROWS]]
    return render(request, "store/entities.html", rows=shown, more=more, q=q, apart=apart)


@reading.get("/timeline")
def entity(request: Request, held: Narrowed, entity: Words) -> Response:
    too_long = held.catalog.query(
        "SELECT 1 FROM memories WHERE subject = ?1 UNION ALL SELECT 1 FROM mentions WHERE entity = ?1 "
        "LIMIT 1 OFFSET ?2",
        normal_name(entity),
        LONGEST_TIMELINE,
    ).fetchone()
    timelines, left_out = ([], 0) if too_long else _timelines(held, entity)
    return render(
        request,
        "store/timeline.html",
        timelines=timelines,
        left_out=left_out,
        entity=entity,
        longest=LONGEST_TIMELINE,
    )


def _keeps_owners_apart(store: Store) -> bool:
    return store.catalog.view == EVERYTHING and store.sharing == "private" and store.catalog.has_users()


def _timelines(store: Store, entity: str) -> tuple[list[OwnedTimeline], int]:
    """One for each owner who knows that name, and how many more owners do."""
    whole = _timeline(store, entity)
    if not _keeps_owners_apart(store):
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
    memories = store.catalog.memories(f"id {IN_LIST}", json.dumps(ids))
    return OwnedTimeline(found, {memory.id: memory for memory in memories})
