"""Re-consolidation. Its progress is cheap to watch; its difference reads both stores, so it is asked for."""

from fastapi import Request, Response

from afterturn.pipeline.home.paths import SHADOW
from afterturn.pipeline.home.wake import wake
from afterturn.pipeline.operations.repair import shadow, swap
from afterturn.pipeline.operations.status import Watch
from afterturn.pipeline.store.shadow_plan import read_plan
from afterturn.workers.web.api.access import TheClient
from afterturn.workers.web.dashboard.pages import done, pages, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, Opened

reading, ruling = pages("read", PREFIX), pages("admin", PREFIX)
ROUTERS = (reading, ruling)


@reading.get("/rebuild")
def rebuild(request: Request, client: TheClient, held: Opened) -> Response:
    if read_plan(client.stores.for_writing(held.name + SHADOW).layout) is None:
        return render(request, "store/rebuild.html", estimate=shadow.estimate(held, client.settings))
    with Watch(client.settings) as watch:
        progress, up = shadow.progress(watch.ledger, held.name), watch.status(held.name).up
    return render(request, "store/rebuild.html", progress=progress, up=up)


@ruling.post("/rebuild")
def start(client: TheClient, held: Opened) -> Response:
    with Watch(client.settings) as watch:
        shadow.start(client.stores, watch.ledger, client.settings, held.name)
    wake(client.settings.home)
    return done(f"/stores/{held.name}/rebuild", "Queued, behind live work.")


@ruling.post("/rebuild/difference")
def difference(request: Request, client: TheClient, held: Opened) -> Response:
    with Watch(client.settings) as watch:
        result = swap.compare(client.stores, watch.ledger, held.name)
    if result.pending:
        return done(f"/stores/{held.name}/rebuild")
    return render(request, "store/difference.html", result=result)


@ruling.post("/rebuild/apply")
def apply(client: TheClient, held: Opened) -> Response:
    with Watch(client.settings) as watch:
        commit = swap.apply(client.stores, watch.ledger, held.name).commit
    if commit is None:
        return done(f"/stores/{held.name}/rebuild", "Finished. There was nothing to change.")
    return done(f"/stores/{held.name}/commits/{commit}", "Applied, as this commit.")


@ruling.post("/rebuild/cancel")
def cancel(client: TheClient, held: Opened) -> Response:
    with Watch(client.settings) as watch:
        shadow.cancel(client.stores, watch.ledger, held.name)
    return done(f"/stores/{held.name}/rebuild", "Cancelled. The store is as it was.")
