"""Re-consolidation. Its progress is cheap to watch; its difference reads both stores, so it is asked for."""

from fastapi import Request, Response

from afterturn.pipeline.operations.repair import reconsolidation, shadow
from afterturn.workers.web.api.access import TheClient
from afterturn.workers.web.dashboard.pages import done, pages, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, Opened

reading, ruling = pages("read", PREFIX), pages("admin", PREFIX)
ROUTERS = (reading, ruling)


@reading.get("/rebuild")
def rebuild(request: Request, client: TheClient, held: Opened) -> Response:
    if (progress := reconsolidation.progress(client, held.name)) is None:
        return render(request, "store/rebuild.html", estimate=shadow.estimate(held, client.settings))
    return render(request, "store/rebuild.html", progress=progress, up=client.status(held.name).up)


@ruling.post("/rebuild")
def start(client: TheClient, held: Opened) -> Response:
    reconsolidation.start(client, held.name)
    return done(f"/stores/{held.name}/rebuild", "Queued, behind live work.")


@ruling.post("/rebuild/difference")
def difference(request: Request, client: TheClient, held: Opened) -> Response:
    result = reconsolidation.finish(client, held.name, apply=False)
    if result.pending:
        return done(f"/stores/{held.name}/rebuild")
    return render(request, "store/difference.html", result=result)


@ruling.post("/rebuild/apply")
def apply(client: TheClient, held: Opened) -> Response:
    commit = reconsolidation.finish(client, held.name, apply=True).commit
    if commit is None:
        return done(f"/stores/{held.name}/rebuild", "Finished. There was nothing to change.")
    return done(f"/stores/{held.name}/commits/{commit}", "Applied, as this commit.")


@ruling.post("/rebuild/cancel")
def cancel(client: TheClient, held: Opened) -> Response:
    reconsolidation.cancel(client, held.name)
    return done(f"/stores/{held.name}/rebuild", "Cancelled. The store is as it was.")
