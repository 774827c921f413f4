"""The re-consolidation page. The difference reads both stores whole, so it is computed only on request."""

from typing import Annotated

from fastapi import Form, Request, Response

from afterturn.contracts.errors import Conflict
from afterturn.pipeline.operations.repair import reconsolidation, shadow
from afterturn.workers.web.api.access import ClientDep
from afterturn.workers.web.dashboard.pages import pages, redirect, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, WholeStore

read_routes, admin_routes = pages("read", PREFIX), pages("admin", PREFIX)
ROUTERS = (read_routes, admin_routes)


@read_routes.get("/rebuild")
def rebuild(request: Request, client: ClientDep, store: WholeStore) -> Response:
    if (progress := reconsolidation.progress(client, store.name)) is None:
        return render(request, "store/rebuild.html", estimate=shadow.estimate(store, client.settings))
    return render(request, "store/rebuild.html", progress=progress, up=client.status(store.name).up)


@admin_routes.post("/rebuild")
def start(client: ClientDep, store: WholeStore) -> Response:
    reconsolidation.start(client, store.name)
    return redirect(f"/stores/{store.name}/rebuild", "Queued, behind live work.")


@admin_routes.post("/rebuild/difference")
def open_difference(store: WholeStore) -> Response:
    """The difference has an address of its own, so that Back and Reload work."""
    return redirect(f"/stores/{store.name}/rebuild/difference")


@admin_routes.get("/rebuild/difference")
def difference(request: Request, client: ClientDep, store: WholeStore) -> Response:
    under_way = reconsolidation.progress(client, store.name) is not None
    if not under_way or (result := reconsolidation.preview(client, store.name)).pending:
        return redirect(f"/stores/{store.name}/rebuild")
    return render(request, "store/difference.html", result=result)


@admin_routes.post("/rebuild/apply")
def apply(
    request: Request, client: ClientDep, store: WholeStore, preview_id: Annotated[str | None, Form()] = None
) -> Response:
    try:
        commit = reconsolidation.apply_preview(client, store.name, preview_id).commit
    except Conflict:
        return render(request, "store/out_of_date.html", 409, tab="rebuild", again="rebuild")
    if commit is None:
        return redirect(f"/stores/{store.name}/rebuild", "Finished. There was nothing to change.")
    return redirect(f"/stores/{store.name}/commits/{commit}", "Applied, as this commit.")


@admin_routes.post("/rebuild/cancel")
def cancel(client: ClientDep, store: WholeStore) -> Response:
    reconsolidation.cancel(client, store.name)
    return redirect(f"/stores/{store.name}/rebuild", "Cancelled. The store is as it was.")
