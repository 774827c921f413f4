"""The pages about the whole pipeline."""

from typing import Annotated

from fastapi import Form, Query, Request, Response

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.metrics import lock_waits
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.operations import job_control, monitoring
from afterturn.workers.web.api.access import ClientDep, GrantDep
from afterturn.workers.web.dashboard.pages import duration, pages, redirect, render, with_query

_PAGE_STORES = 25

read_routes, admin_routes = pages("read"), pages("admin", passes_query_on=True)
ROUTERS = (read_routes, admin_routes)


@read_routes.get("/")
def overview(request: Request, client: ClientDep) -> Response:
    now = monitoring.overview(client)
    stalled = [
        f"The oldest {one.stage} job has waited {duration(one.oldest_seconds)}, "
        "and that stage has finished nothing lately."
        for one in now.stalled
    ]
    return render(
        request,
        "overview.html",
        pipeline=now.status,
        alerts=stalled + now.status.problems,
        stages=now.stages,
        paused=now.paused,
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
) -> Response:
    job_control.set_paused(client.settings, paused, store=name and store_name(name), stage=stage)
    back = with_query("/stores", request) if name else "/"
    return redirect(back, f"{'Paused' if paused else 'Resumed'} {name or stage or 'everything'}.")


@read_routes.get("/stores")
def stores(
    request: Request,
    client: ClientDep,
    grant: GrantDep,
    q: str = "",
    after: Annotated[str, Query(max_length=100)] = "",
) -> Response:
    names = [
        name for name in client.stores.names() if q.strip().lower() in name and grant.allows(name, "read")
    ]
    shown = [name for name in names if name > after][:_PAGE_STORES]
    rows = monitoring.store_figures(client, shown)
    more = shown[-1] if shown and shown[-1] != names[-1] else None
    return render(request, "stores.html", rows=rows, total=len(names), q=q, more=more)
