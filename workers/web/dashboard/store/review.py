"""The pages for dropped candidates, and for instructions, dreams and skills that await review."""

from typing import Annotated

from fastapi import Form, Request, Response

from afterturn.pipeline.operations import browsing, dreams, explain, skill_listing
from afterturn.pipeline.store.queries.browsing import quarantined_memories
from afterturn.workers.web.api.access import ClientDep
from afterturn.workers.web.dashboard.pages import PAGE_ROWS, pages, redirect, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, VisibleStore, WholeStore

read_routes, admin_routes = pages("read", PREFIX), pages("admin", PREFIX)
ROUTERS = (read_routes, admin_routes)

_MOST_REFUSALS = 100
_MOST_QUOTES = 3


@read_routes.get("/dropped")
def dropped(request: Request, store: VisibleStore) -> Response:
    refusals = explain.refusals(store, _MOST_REFUSALS + 1)
    return render(request, "store/dropped.html", refusals=refusals, most=_MOST_REFUSALS)


@read_routes.get("/review")
def review(request: Request, client: ClientDep, store: VisibleStore) -> Response:
    dream = dreams.held_dream(client, store.name)
    instructions = quarantined_memories(store.catalog, PAGE_ROWS + 1)
    changes = dream.changes[:PAGE_ROWS] if dream else []
    return render(
        request,
        "store/review.html",
        instructions=instructions,
        passages={
            one.id: [browsing.quote_in_context(store, cited) for cited in one.sources[-_MOST_QUOTES:]]
            for one in instructions
        },
        most=PAGE_ROWS,
        dream=dream,
        dream_id=dream and dreams.id_of_held(dream),
        dream_memories={change.memory: store.catalog.memory(change.memory) for change in changes},
        skills=[skill for skill in skill_listing.listed(store) if skill.staged],
    )


@admin_routes.post("/dream/approve")
def approve_dream(
    client: ClientDep, store: WholeStore, preview_id: Annotated[str | None, Form()] = None
) -> Response:
    report = dreams.approve_dream(client, store.name, preview_id)
    place = f"commits/{report.commit}" if report.commit else "review"
    return redirect(f"/stores/{store.name}/{place}", "The dream was applied.")


@admin_routes.post("/dream/discard")
def discard_dream(client: ClientDep, store: WholeStore) -> Response:
    dreams.discard_dream(client, store.name)
    return redirect(f"/stores/{store.name}/review", "The dream was discarded. Nothing changed.")
