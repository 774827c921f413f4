"""Trying recall. The question is posted, so that it stands in no address, history or log."""

import time
from typing import Annotated

from fastapi import Form, Request, Response

from afterturn.workers.web.api.access import TheStore
from afterturn.workers.web.dashboard.pages import pages, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, Narrowed, Opened, TheReader

reading = pages("read", PREFIX)
ROUTERS = (reading,)


@reading.get("/recall")
def box(request: Request, _: Narrowed) -> Response:
    return render(request, "store/recall.html", query="", as_of="", limit=10)


@reading.post("/recall")
def recall(
    *,
    request: Request,
    handle: TheStore,
    _: Opened,
    reader: TheReader,
    query: Annotated[str, Form()],
    limit: Annotated[int, Form(ge=1, le=50)] = 10,
    as_of: Annotated[str, Form()] = "",
) -> Response:
    started = time.perf_counter()
    found = handle.recall(
        query, limit=limit, as_of=as_of or None, explain=True, user=reader.user, all_users=reader.all_users
    )
    return render(
        request,
        "store/recall.html",
        query=query,
        as_of=as_of,
        limit=limit,
        found=found,
        seconds=time.perf_counter() - started,
    )
