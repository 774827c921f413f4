"""The page for trying recall. The query is posted, so that it appears in no URL, browser history or log."""

import time
from typing import Annotated

from fastapi import Form, Request, Response

from afterturn.workers.web.api.access import StoreDep
from afterturn.workers.web.dashboard.pages import pages, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, ReaderDep, VisibleStore, WholeStore

read_routes = pages("read", PREFIX)
ROUTERS = (read_routes,)


@read_routes.get("/recall")
def recall_form(request: Request, _: VisibleStore) -> Response:
    return render(request, "store/recall.html", query="", as_of="", since="", until="", limit=10)


@read_routes.post("/recall")
def recall(
    *,
    request: Request,
    store_client: StoreDep,
    _: WholeStore,
    reader: ReaderDep,
    query: Annotated[str, Form()],
    limit: Annotated[int, Form(ge=1, le=50)] = 10,
    as_of: Annotated[str, Form()] = "",
    since: Annotated[str, Form()] = "",
    until: Annotated[str, Form()] = "",
) -> Response:
    started = time.perf_counter()
    found = store_client.recall(
        query,
        limit=limit,
        as_of=as_of or None,
        since=since or None,
        until=until or None,
        explain=True,
        user=reader.user,
        all_users=reader.all_users,
    )
    return render(
        request,
        "store/recall.html",
        query=query,
        as_of=as_of,
        since=since,
        until=until,
        limit=limit,
        found=found,
        seconds=time.perf_counter() - started,
    )
