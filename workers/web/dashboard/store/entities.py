"""The pages that list a store's entities and show the timeline of each."""

from fastapi import Request, Response

from afterturn.pipeline.operations.entities import keeps_owners_apart, list_entities, timelines
from afterturn.workers.web.dashboard.pages import PAGE_ROWS, pages, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, SearchText, VisibleStore

read_routes = pages("read", PREFIX)
ROUTERS = (read_routes,)

LONGEST_TIMELINE = 3000
"""In memories. Past it the page offers a search instead, which stays quick."""


@read_routes.get("/entities")
def entities(request: Request, store: VisibleStore, q: SearchText = "", after: str = "") -> Response:
    # The cursor is the previous page's last subject and its owner group, on two lines.
    subject, _, group = after.partition("\n")
    rows = list_entities(store, q, (subject, group), PAGE_ROWS + 1)
    shown = rows[:PAGE_ROWS]
    more = f"{shown[-1].subject}\n{shown[-1].owner_group}" if len(rows) > PAGE_ROWS else None
    return render(request, "store/entities.html", rows=shown, more=more, q=q, apart=keeps_owners_apart(store))


@read_routes.get("/timeline")
def entity(request: Request, store: VisibleStore, entity: SearchText) -> Response:
    found, left_out = timelines(store, entity, LONGEST_TIMELINE)
    return render(
        request,
        "store/timeline.html",
        timelines=found,
        left_out=left_out,
        entity=entity,
        longest=LONGEST_TIMELINE,
    )
