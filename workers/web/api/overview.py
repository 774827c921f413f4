"""Routes about the server itself. A token for some stores learns nothing about the others."""

from typing import Any

from fastapi import Request

from afterturn.contracts.errors import Unavailable
from afterturn.contracts.http import Failure, Health, ListedStore, Page, Pending
from afterturn.contracts.results import Status
from afterturn.contracts.stores import StoreOrder
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.operations.readiness import Scope, reasons_not_ready
from afterturn.pipeline.operations.store_listing import list_stores
from afterturn.workers.web.api.access import ClientDep, GrantDep, guarded, require, unguarded
from afterturn.workers.web.api.binding import open_to_users
from afterturn.workers.web.api.paging import PagingDep

probes, read_routes = unguarded(), guarded("read")
ROUTERS = (probes, read_routes)


@probes.get("/healthz")
async def healthz() -> Health:
    """The server answers."""
    return Health()


@probes.get("/readyz", responses={503: {"model": Failure}})
def readyz(client: ClientDep, scope: Scope = "pipeline") -> Health:
    """Work can progress: the workers run, and the broker, the disk and the model's provider serve them.

    With `scope=api`, only that this node's disk and its connection to the database work.
    """
    if found := reasons_not_ready(client.settings, scope):
        raise Unavailable("; ".join(found))
    return Health()


@read_routes.get("/openapi.json", include_in_schema=False, openapi_extra=open_to_users("read"))
def openapi(request: Request) -> dict[str, Any]:
    description: dict[str, Any] = request.app.openapi()
    return description


@read_routes.get("/v1/status")
def status(client: ClientDep, grant: GrantDep, store: str | None = None) -> Status:
    """Of one store, else of all. A token for a single store need not name it."""
    store = grant.only_store if store is None else store
    require(grant, None if store is None else store_name(store), "read")
    found = client.status(store)
    if grant.stores is None:
        return found
    # Problems and causes may name any store.
    return found.but(problems=[], stages=[stage.but(cause=None) for stage in found.stages])


@read_routes.get("/v1/pending", openapi_extra=open_to_users("read"))
def pending(client: ClientDep, grant: GrantDep, store: str | None = None) -> Pending:
    """Whether any event is still on its way. This is all of the status that a client needs in order to wait."""
    return Pending(pending=status(client, grant, store).events.pending > 0)


@read_routes.get("/v1/stores")
def stores(
    client: ClientDep, grant: GrantDep, paging: PagingDep, q: str = "", sort: StoreOrder = "name"
) -> Page[ListedStore]:
    """Those that the token may read, with `q` in their name. Every `sort` but `name` puts the largest first."""
    found = list_stores(
        client, q=q, sort=sort, among=grant.stores, after=paging.after, limit=paging.limit + 1
    )
    return paging.page(
        (position, ListedStore(name=one.store, **dict(one))) for position, one in found.by_position.items()
    )
