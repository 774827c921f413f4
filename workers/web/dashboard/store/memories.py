"""A store's memories, and for each the words that it rests on."""

from typing import Literal, get_args
from urllib.parse import quote

from fastapi import Request, Response

from afterturn.contracts.candidates import Kind
from afterturn.contracts.memories import Status
from afterturn.pipeline.operations import browsing, explain
from afterturn.workers.web.api.access import StoreDep
from afterturn.workers.web.api.paging import MAX_POSITION, Position
from afterturn.workers.web.dashboard.pages import PAGE_ROWS, pages, redirect, render, with_query
from afterturn.workers.web.dashboard.store.opened import (
    PREFIX,
    ReaderDep,
    SearchText,
    VisibleStore,
    WholeStore,
)

read_routes, write_routes, admin_routes = (
    pages("read", PREFIX),
    pages("write", PREFIX),
    pages("admin", PREFIX),
)
redirect_routes = pages("read", PREFIX, passes_query_on=True)
ROUTERS = (redirect_routes, read_routes, write_routes, admin_routes)

_MOST_QUOTES = 20
_MAX_BROKEN_FILES = 5


@redirect_routes.get("")
def front(request: Request, store: WholeStore) -> Response:
    return redirect(with_query(f"/stores/{store.name}/memories", request))


@read_routes.get("/memories")
def memories(
    request: Request,
    whole_store: WholeStore,
    reader: ReaderDep,
    q: SearchText = "",
    kind: Kind | Literal["any"] = "any",
    status: Status | Literal["any"] = "active",
    before: Position = MAX_POSITION,
) -> Response:
    rows = browsing.search_memories(
        whole_store, reader, q, kind=kind, status=status, before=before, limit=PAGE_ROWS + 1
    )
    return render(
        request,
        "store/memories.html",
        memories=[memory for _, memory in rows[:PAGE_ROWS]],
        more=rows[PAGE_ROWS - 1][0] if len(rows) > PAGE_ROWS else None,
        filters={"q": q, "kind": kind, "status": status},
        choices={"kind": get_args(Kind), "status": get_args(Status)},
        broken=list(whole_store.catalog.broken_files().items())[:_MAX_BROKEN_FILES],
    )


@read_routes.get("/memories/{id}")
def memory(
    request: Request, id: str, whole_store: WholeStore, store: VisibleStore, reader: ReaderDep
) -> Response:
    why = explain.why(store, browsing.get_memory(whole_store, reader, id).id)
    passages = [browsing.quote_in_context(store, cited) for cited in why.sources[-_MOST_QUOTES:]]
    return render(request, "store/memory.html", why=why, memory=why.memory, passages=passages)


@write_routes.post("/memories/{id}/forget")
def forget(id: str, store_client: StoreDep) -> Response:
    forgotten = store_client.forget(id)
    return redirect(
        f"/stores/{store_client.name}/memories/{quote(forgotten.id)}", "Forgotten: it is no longer recalled."
    )


@admin_routes.post("/memories/{id}/approve")
def approve(id: str, store_client: StoreDep) -> Response:
    approved = store_client.approve(id)
    return redirect(
        f"/stores/{store_client.name}/memories/{quote(approved.id)}", "Approved: it is now in effect."
    )
