"""A store's commits as diffs, a few files at a time, and undoing one after a preview."""

from typing import Literal

from fastapi import Request, Response

from afterturn.pipeline.operations import browsing
from afterturn.pipeline.store import diffs
from afterturn.workers.web.api.access import TheStore
from afterturn.workers.web.api.paging import Position
from afterturn.workers.web.dashboard.pages import done, pages, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, Opened

reading, ruling = pages("read", PREFIX), pages("admin", PREFIX)
ROUTERS = (reading, ruling)

_PAGE_COMMITS = 25
_PAGE_FILES = 20


@reading.get("/commits")
def commits(
    request: Request, held: Opened, stage: Literal["changes", "dream", "all"] = "changes", before: str = ""
) -> Response:
    found = browsing.list_commits(held, stage, before, _PAGE_COMMITS + 1)
    more = found[_PAGE_COMMITS - 1].id if len(found) > _PAGE_COMMITS else None
    return render(request, "store/commits.html", commits=found[:_PAGE_COMMITS], stage=stage, more=more)


@reading.get("/commits/{id}")
def commit(request: Request, id: str, held: Opened, skip: Position = 0) -> Response:
    row, record = browsing.get_commit(held, id)
    changes = record.changes if record else []
    return render(
        request,
        "store/commit.html",
        commit=row,
        record=record,
        files=[diffs.file_diff(change) for change in changes[skip : skip + _PAGE_FILES]],
        skip=skip,
        total=len(changes),
    )


@ruling.post("/commits/{id}/preview")
def preview(request: Request, id: str, handle: TheStore) -> Response:
    return render(request, "store/revert.html", id=id, result=handle.revert(id, dry_run=True), preview=True)


@ruling.post("/commits/{id}/revert")
def revert(request: Request, id: str, handle: TheStore) -> Response:
    result = handle.revert(id)
    if result.conflicts or not result.commit:
        return render(request, "store/revert.html", id=id, result=result, preview=False)
    return done(f"/stores/{handle.name}/commits/{result.commit}", "Reverted, by this commit.")
