"""A store's memories, and for each the words that it rests on."""

from typing import Literal, get_args
from urllib.parse import quote

from fastapi import Request, Response

from afterturn.contracts.candidates import Kind
from afterturn.contracts.memories import Status
from afterturn.pipeline.operations import browsing, explain
from afterturn.workers.web.api.access import TheStore
from afterturn.workers.web.api.paging import NEWEST, Position
from afterturn.workers.web.dashboard.pages import PAGE_ROWS, done, pages, render, with_query
from afterturn.workers.web.dashboard.store.opened import PREFIX, Narrowed, Opened, TheReader, Words

reading, writing, ruling = pages("read", PREFIX), pages("write", PREFIX), pages("admin", PREFIX)
ROUTERS = (reading, writing, ruling)

_MOST_QUOTES = 20
_MAX_BROKEN_FILES = 5


@reading.get("")
def front(request: Request, held: Opened) -> Response:
    return done(with_query(f"/stores/{held.name}/memories", request))


@reading.get("/memories")
def memories(
    request: Request,
    whole: Opened,
    reader: TheReader,
    q: Words = "",
    kind: Kind | Literal["any"] = "any",
    status: Status | Literal["any"] = "active",
    before: Position = NEWEST,
) -> Response:
    rows = browsing.search_memories(
        whole, reader, q, kind=kind, status=status, before=before, limit=PAGE_ROWS + 1
    )
    return render(
        request,
        "store/memories.html",
        memories=[memory for _, memory in rows[:PAGE_ROWS]],
        more=rows[PAGE_ROWS - 1][0] if len(rows) > PAGE_ROWS else None,
        filters={"q": q, "kind": kind, "status": status},
        choices={"kind": get_args(Kind), "status": get_args(Status)},
        broken=list(whole.catalog.broken_files().items())[:_MAX_BROKEN_FILES],
    )


@reading.get("/memories/{id}")
def memory(request: Request, id: str, whole: Opened, held: Narrowed, reader: TheReader) -> Response:
    why = explain.why(held, browsing.get_memory(whole, reader, id).id)
    passages = [browsing.quote_in_context(held, cited) for cited in why.sources[-_MOST_QUOTES:]]
    return render(request, "store/memory.html", why=why, memory=why.memory, passages=passages)


@writing.post("/memories/{id}/forget")
def forget(id: str, handle: TheStore) -> Response:
    forgotten = handle.forget(id)
    return done(
        f"/stores/{handle.name}/memories/{quote(forgotten.id)}", "Forgotten: it is no longer recalled."
    )


@ruling.post("/memories/{id}/approve")
def approve(id: str, handle: TheStore) -> Response:
    approved = handle.approve(id)
    return done(f"/stores/{handle.name}/memories/{quote(approved.id)}", "Approved: it is now in effect.")
