"""The pages about the whole pipeline."""

from typing import Annotated, Literal

from fastapi import Form, Query, Request, Response

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.metrics import lock_waits
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.ledger.control import Pause
from afterturn.pipeline.operations import job_control, monitoring
from afterturn.pipeline.operations.store_listing import list_stores, parse_order
from afterturn.workers.web.api.access import ClientDep, GrantDep
from afterturn.workers.web.dashboard.pages import pages, redirect, render, with_query

_PAGE_STORES = 25

read_routes, admin_routes = pages("read"), pages("admin", passes_query_on=True)
listing_routes = pages("read", any_store=True)
ROUTERS = (read_routes, listing_routes, admin_routes)


@read_routes.get("/")
def overview(request: Request, client: ClientDep) -> Response:
    now = monitoring.overview(client)
    return render(
        request,
        "overview.html",
        pipeline=now.status,
        state=now.state,
        alerts=now.alerts,
        figures=now.figures,
        pauses=now.pauses,
        processes=now.processes,
        hour=now.last_hour,
        spend=now.spend,
        holders=now.lock_holders,
        waits=lock_waits(client.settings),
    )


@admin_routes.post("/pause")
def pause(
    request: Request,
    client: ClientDep,
    paused: Annotated[bool, Form()],
    stage: Annotated[Stage | None, Form()] = None,
    name: Annotated[str | None, Form()] = None,
    back: Annotated[Literal["overview", "stores"], Form()] = "stores",
) -> Response:
    one = Pause(store_name(name) if name else None, stage)
    job_control.set_paused(client.settings, paused, store=one.store, stage=stage)
    location = with_query("/stores", request) if name and back == "stores" else "/"
    return redirect(location, f"{'Paused' if paused else 'Resumed'} {one}.")


@listing_routes.get("/stores")
def stores(
    request: Request,
    client: ClientDep,
    grant: GrantDep,
    q: str = "",
    sort: str = "name",
    after: Annotated[str, Query(max_length=200)] = "",
) -> Response:
    found = list_stores(
        client, q=q, sort=sort, among=grant.stores, after=after, limit=_PAGE_STORES + 1, provisional=True
    )
    positions = list(found.by_position)
    return render(
        request,
        "stores.html",
        rows=list(found.by_position.values())[:_PAGE_STORES],
        total=found.total,
        uncounted=found.uncounted,
        q=q,
        sort=parse_order(sort),
        more=positions[_PAGE_STORES - 1] if positions[_PAGE_STORES:] else None,
        pauses=monitoring.pauses(client.settings),
    )
