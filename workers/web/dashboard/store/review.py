"""The pages for dropped candidates, and for instructions, dreams and skills that await review."""

from fastapi import Request, Response

from afterturn.pipeline.operations import dreams, explain, skill_listing
from afterturn.pipeline.store.queries.browsing import quarantined_memories
from afterturn.workers.web.api.access import ClientDep, StoreDep
from afterturn.workers.web.dashboard.pages import PAGE_ROWS, pages, redirect, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, VisibleStore, WholeStore

read_routes, write_routes, admin_routes = (
    pages("read", PREFIX),
    pages("write", PREFIX),
    pages("admin", PREFIX),
)
ROUTERS = (read_routes, write_routes, admin_routes)

_MOST_REFUSALS = 100


@read_routes.get("/dropped")
def dropped(request: Request, store: VisibleStore) -> Response:
    refusals = explain.refusals(store, _MOST_REFUSALS + 1)
    return render(request, "store/dropped.html", refusals=refusals, most=_MOST_REFUSALS)


@read_routes.get("/review")
def review(request: Request, client: ClientDep, store: VisibleStore) -> Response:
    dream = dreams.held_dream(client, store.name)
    changes = dream.changes[:PAGE_ROWS] if dream else []
    return render(
        request,
        "store/review.html",
        instructions=quarantined_memories(store.catalog, PAGE_ROWS + 1),
        most=PAGE_ROWS,
        dream=dream,
        dream_memories={change.memory: store.catalog.memory(change.memory) for change in changes},
        skills=[skill for skill in skill_listing.listed(store) if skill.staged],
    )


@write_routes.post("/dream")
def dream(store_client: StoreDep) -> Response:
    if store_client.dream(wait=False).outcome == "held":
        return redirect(
            f"/stores/{store_client.name}/review",
            "An earlier dream waits for review. Approve or discard it first.",
        )
    return redirect(
        f"/stores/{store_client.name}/commits?stage=dream",
        "A dream is queued. It shows here once a worker has run it, if it changes anything.",
    )


@admin_routes.post("/dream/approve")
def approve_dream(client: ClientDep, store: WholeStore) -> Response:
    report = dreams.approve_dream(client, store.name)
    place = f"commits/{report.commit}" if report.commit else "review"
    return redirect(f"/stores/{store.name}/{place}", "The dream was applied.")


@admin_routes.post("/dream/discard")
def discard_dream(client: ClientDep, store: WholeStore) -> Response:
    dreams.discard_dream(client, store.name)
    return redirect(f"/stores/{store.name}/review", "The dream was discarded. Nothing changed.")
