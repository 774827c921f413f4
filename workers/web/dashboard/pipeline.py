"""The pages about the whole pipeline."""

from typing import Annotated

from fastapi import Form, Query, Request, Response

from afterturn.contracts.errors import AfterturnError
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.metrics import lock_waits
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.home.wake import wake
from afterturn.pipeline.ledger import control
from afterturn.pipeline.operations.status import Watch
from afterturn.pipeline.store.layout import Layout
from afterturn.workers.web.api.access import TheClient, TheGrant
from afterturn.workers.web.dashboard import figures
from afterturn.workers.web.dashboard.pages import done, pages, render, span, with_query

_STUCK_SECONDS = 300
_PAGE_STORES = 25

reading, ruling = pages("read"), pages("admin")
ROUTERS = (reading, ruling)


@reading.get("/")
def overview(request: Request, client: TheClient) -> Response:
    with Watch(client.settings) as watch:
        status, stages = watch.status(), figures.stage_figures(watch.ledger)
        spend = sorted(control.spend(watch.ledger, 1), key=lambda one: -one.input_tokens - one.output_tokens)
        paused = {pause.stage for pause in control.pauses(watch.ledger) if pause.store is None}
        hour = figures.last_hour(watch.ledger)
    stuck = [
        f"The oldest {one.stage} job has waited {span(one.oldest_seconds)}, and that stage has finished nothing lately."
        for one in stages
        if one.oldest_seconds > _STUCK_SECONDS and not one.per_minute
    ]
    return render(
        request,
        "overview.html",
        pipeline=status,
        alerts=stuck + status.problems,
        stages=stages,
        paused=paused,
        hour=hour,
        spend=spend,
        holders=figures.lock_holders(client.stores),
        waits=lock_waits(client.settings),
    )


@ruling.post("/pause")
def pause(
    request: Request,
    client: TheClient,
    paused: Annotated[bool, Form()],
    stage: Annotated[Stage | None, Form()] = None,
    name: Annotated[str | None, Form()] = None,
) -> Response:
    with Watch(client.settings) as watch:
        (control.pause if paused else control.resume)(
            watch.ledger, store=name and store_name(name), stage=stage
        )
    wake(client.settings.home)
    back = with_query("/stores", request) if name else "/"
    return done(back, f"{'Paused' if paused else 'Resumed'} {name or stage or 'everything'}.")


@reading.get("/stores")
def stores(
    request: Request,
    client: TheClient,
    grant: TheGrant,
    q: str = "",
    after: Annotated[str, Query(max_length=100)] = "",
) -> Response:
    names = [
        name for name in client.stores.names() if q.strip().lower() in name and grant.allows(name, "read")
    ]
    shown = [name for name in names if name > after][:_PAGE_STORES]
    with Watch(client.settings) as watch:
        paused = {pause.store for pause in control.pauses(watch.ledger) if pause.stage is None}
        pending = dict(
            watch.ledger.db.execute("SELECT store, count(*) FROM jobs WHERE open = 1 GROUP BY store")
        )
    rows = [{"name": name, "pending": pending.get(name, 0), **_contents(client, name)} for name in shown]
    more = shown[-1] if shown and shown[-1] != names[-1] else None
    return render(request, "stores.html", rows=rows, total=len(names), q=q, more=more, paused=paused)


def _contents(client: TheClient, name: str) -> dict[str, object]:
    """A store that cannot be opened is listed all the same, with its fault."""
    try:
        query = client.stores.existing(name).catalog.query
    except AfterturnError as error:
        return {"fault": str(error)}
    return {
        "memories": query("SELECT count(*) FROM memories WHERE status = 'active'").fetchone()[0],
        "messages": query("SELECT coalesce(max(number), 0) FROM messages").fetchone()[0],
        "changed": Layout(client.stores.folder / name).journal.stat().st_mtime,
    }
