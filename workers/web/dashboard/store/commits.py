"""A store's commits as diffs, a few files at a time, and undoing one after a preview."""

from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import Form, Request, Response

from afterturn.contracts.errors import Conflict
from afterturn.pipeline.operations import browsing
from afterturn.pipeline.store import diffs
from afterturn.workers.web.api.access import StoreDep
from afterturn.workers.web.api.paging import Position
from afterturn.workers.web.dashboard.pages import pages, redirect, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, WholeStore

read_routes, admin_routes = pages("read", PREFIX), pages("admin", PREFIX)
ROUTERS = (read_routes, admin_routes)

_PAGE_COMMITS = 25
_PAGE_FILES = 20


@read_routes.get("/commits")
def commits(
    request: Request,
    store: WholeStore,
    stage: Literal["changes", "dream", "all"] = "changes",
    before: str = "",
) -> Response:
    found = browsing.list_commits(store, stage, before, _PAGE_COMMITS + 1)
    more = found[_PAGE_COMMITS - 1].id if len(found) > _PAGE_COMMITS else None
    return render(request, "store/commits.html", commits=found[:_PAGE_COMMITS], stage=stage, more=more)


@read_routes.get("/commits/{id}")
def commit(request: Request, id: str, store: WholeStore, skip: Position = 0) -> Response:
    row, record = browsing.get_commit(store, id)
    # Memories and skills come before the store's own records, such as a dream's summaries.
    changes = sorted(record.changes if record else [], key=lambda change: change.path.startswith("."))
    on_page = changes[skip : skip + _PAGE_FILES]
    return render(
        request,
        "store/commit.html",
        commit=row,
        record=record,
        files=[diffs.file_diff(change) for change in on_page],
        memories={one.path: one for one in diffs.memory_changes(on_page, changes)},
        skip=skip,
        total=len(changes),
    )


@admin_routes.post("/commits/{id}/preview")
def open_preview(id: str, store: WholeStore) -> Response:
    """The preview has an address of its own, so that Back and Reload work."""
    return redirect(f"/stores/{store.name}/commits/{quote(id)}/preview")


@admin_routes.get("/commits/{id}/preview")
def preview(request: Request, id: str, store_client: StoreDep) -> Response:
    return render(
        request, "store/revert.html", id=id, result=store_client.revert(id, dry_run=True), preview=True
    )


@admin_routes.post("/commits/{id}/revert")
def revert(
    request: Request, id: str, store_client: StoreDep, preview_id: Annotated[str | None, Form()] = None
) -> Response:
    try:
        result = store_client.revert(id, preview_id=preview_id)
    except Conflict:
        return render(
            request, "store/out_of_date.html", 409, tab="commits", again=f"commits/{quote(id)}/preview"
        )
    if result.conflicts or not result.commit:
        return render(request, "store/revert.html", id=id, result=result, preview=False)
    return redirect(f"/stores/{store_client.name}/commits/{result.commit}", "Reverted, by this commit.")
