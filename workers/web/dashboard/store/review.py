"""What the pipeline did not let through: candidates that it dropped, and work that waits for a person."""

from fastapi import Request, Response

from afterturn.pipeline.operations import dreams, explain, skill_listing
from afterturn.pipeline.store.queries.browsing import quarantined_memories
from afterturn.workers.web.api.access import TheClient, TheStore
from afterturn.workers.web.dashboard.pages import PAGE_ROWS, done, pages, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, Narrowed, Opened

reading, writing, ruling = pages("read", PREFIX), pages("write", PREFIX), pages("admin", PREFIX)
ROUTERS = (reading, writing, ruling)

_MOST_REFUSALS = 100


@reading.get("/dropped")
def dropped(request: Request, held: Narrowed) -> Response:
    refusals = explain.refusals(held, _MOST_REFUSALS + 1)
    return render(request, "store/dropped.html", refusals=refusals, most=_MOST_REFUSALS)


@reading.get("/review")
def review(request: Request, client: TheClient, held: Narrowed) -> Response:
    dream = dreams.held_dream(client, held.name)
    changes = dream.changes[:PAGE_ROWS] if dream else []
    return render(
        request,
        "store/review.html",
        instructions=quarantined_memories(held.catalog, PAGE_ROWS + 1),
        most=PAGE_ROWS,
        dream=dream,
        dream_memories={change.memory: held.catalog.memory(change.memory) for change in changes},
        skills=[skill for skill in skill_listing.listed(held) if skill.staged],
    )


@writing.post("/dream")
def dream(handle: TheStore) -> Response:
    if handle.dream(wait=False).outcome == "held":
        return done(f"/stores/{handle.name}/review", "An earlier dream waits for review. Rule on it first.")
    return done(
        f"/stores/{handle.name}/commits?stage=dream",
        "A dream is queued. It shows here once a worker has run it, if it changes anything.",
    )


@ruling.post("/dream/approve")
def approve_dream(client: TheClient, held: Opened) -> Response:
    report = dreams.approve_dream(client, held.name)
    place = f"commits/{report.commit}" if report.commit else "review"
    return done(f"/stores/{held.name}/{place}", "The dream was applied.")


@ruling.post("/dream/discard")
def discard_dream(client: TheClient, held: Opened) -> Response:
    dreams.discard_dream(client, held.name)
    return done(f"/stores/{held.name}/review", "The dream was discarded. Nothing changed.")
