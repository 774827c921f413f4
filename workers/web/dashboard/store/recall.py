"""The page for trying recall."""

import time
from dataclasses import asdict
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Form, Request, Response

from afterturn.contracts.errors import InvalidInput
from afterturn.workers.web.api.access import GrantDep, StoreDep
from afterturn.workers.web.dashboard.pages import pages, redirect, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, ReaderDep, WholeStore
from afterturn.workers.web.dashboard.store.questions import NO_LONGER_KEPT, QUESTIONS, Question

read_routes = pages("read", PREFIX)
ROUTERS = (read_routes,)


@read_routes.get("/recall")
def results(
    request: Request,
    store_client: StoreDep,
    _: WholeStore,
    reader: ReaderDep,
    grant: GrantDep,
    question: str = "",
) -> Response:
    if (asked := QUESTIONS.find(grant.id, question)) is None:
        problem = NO_LONGER_KEPT if question else ""
        return render(request, "store/recall.html", problem=problem, **asdict(Question()))
    started = time.perf_counter()
    try:
        found = store_client.recall(
            asked.query,
            limit=asked.limit,
            as_of=asked.as_of or None,
            since=asked.since or None,
            until=asked.until or None,
            explain=True,
            user=reader.user,
            all_users=reader.all_users,
        )
    except InvalidInput as error:
        return render(request, "store/recall.html", 422, problem=str(error), **asdict(asked))
    seconds = time.perf_counter() - started
    return render(request, "store/recall.html", found=found, seconds=seconds, **asdict(asked))


@read_routes.post("/recall")
def ask(
    *,
    store: WholeStore,
    reader: ReaderDep,
    grant: GrantDep,
    query: Annotated[str, Form()],
    limit: Annotated[int, Form(ge=1, le=50)] = 10,
    as_of: Annotated[str, Form()] = "",
    since: Annotated[str, Form()] = "",
    until: Annotated[str, Form()] = "",
) -> Response:
    parameters = {"question": QUESTIONS.keep(grant.id, Question(query, limit, as_of, since, until))}
    if not reader.all_users:
        parameters["user"] = reader.user or ""
    return redirect(f"/stores/{store.name}/recall?{urlencode(parameters)}")
