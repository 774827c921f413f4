"""Routes for a store as a whole: its history, its repair, and taking it or parts of it away."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO

from fastapi.responses import StreamingResponse

from afterturn.contracts.erasure import ErasureReceipt
from afterturn.contracts.http import ErasureOrder, Page, RebuildOrder, RevertOrder
from afterturn.contracts.portability import ExportFormat
from afterturn.contracts.repairs import Rebuild, Reverted, ShownCommit
from afterturn.contracts.results import Commit, Verification
from afterturn.pipeline.home.disk import writing_to
from afterturn.pipeline.home.paths import make_folder
from afterturn.pipeline.operations import browsing
from afterturn.pipeline.operations.repair import reconsolidation
from afterturn.workers.web.api.access import STORE, TheClient, TheStore, guarded
from afterturn.workers.web.api.binding import open_to_users
from afterturn.workers.web.api.paging import ThePlace
from afterturn.workers.web.api.waiting import Wait, patiently

reading, ruling = guarded("read", STORE), guarded("admin", STORE)
ROUTERS = (reading, ruling)

_PIECE_BYTES = 1 << 20
_MEDIA = {"archive": ("application/gzip", "tar.gz"), "jsonl": ("application/x-ndjson", "jsonl")}


@reading.get("/log")
def log(client: TheClient, store: TheStore, place: ThePlace, all: bool = False) -> Page[Commit]:
    """Newest first. With `all`, also the commits that changed no memory."""
    if (held := client.stores.find(store.name)) is None:
        return Page(items=[])
    found = browsing.list_commits(held, "all" if all else "changes", place.after, place.limit + 1)
    return place.page((commit.id, commit) for commit in found)


@reading.get("/commits/{id}")
def commit(id: str, store: TheStore) -> ShownCommit:
    """A commit, with the difference that it made to each file."""
    return store.show(id)


@reading.get("/verify")
def verify(store: TheStore) -> Verification:
    """Check files, journal and index. Damage is listed, and is no error."""
    return store.verify()


@ruling.post("/revert")
def revert(order: RevertOrder, store: TheStore) -> Reverted:
    """Undo commits, and keep later work."""
    return store.revert(*order.commits, **order.model_dump(exclude={"commits"}))


@ruling.post("/reconsolidate")
async def reconsolidate(
    client: TheClient, store: TheStore, order: RebuildOrder | None = None, wait: Wait = 0
) -> Rebuild:
    """Rebuild from the sources. Repeat it until nothing is `pending`: it then gives, or applies, the difference."""
    apply = order is not None and order.apply

    def rebuild(seconds: float) -> Rebuild:
        if not (begun := store.reconsolidate(apply=apply, wait=False)).pending or not seconds:
            return begun
        reconsolidation.wait_for_replay(client, store.name, seconds)
        return store.reconsolidate(apply=apply, wait=False)

    return await patiently(rebuild, wait)


@ruling.post("/erase", openapi_extra=open_to_users("write"))
def erase(order: ErasureOrder, store: TheStore) -> ErasureReceipt:
    """Remove for good."""
    return store.erase(**order.model_dump())


@ruling.get(
    "/export",
    response_class=StreamingResponse,
    responses={200: {"content": {media: {} for media, _ in _MEDIA.values()}}},
    openapi_extra=open_to_users("read"),
)
def export(
    client: TheClient, store: TheStore, format: ExportFormat = "archive", user: str | None = None
) -> StreamingResponse:
    """The whole store, or one user's data, as `afterturn import` reads it."""
    # By way of a nameless file: a failure is then a proper error, and a slow reader holds no thread.
    with writing_to(client.settings.home), ExitStack() as stack:
        file = stack.enter_context(tempfile.TemporaryFile(dir=make_folder(client.settings.home, "run")))
        store.export(file, format, user=user)
        size = file.tell()
        file.seek(0)
        stack.pop_all()
    media, suffix = _MEDIA[format]
    headers = {
        "Content-Length": str(size),
        "Content-Disposition": f'attachment; filename="{store.name}.{suffix}"',
    }
    return StreamingResponse(_pieces(file), headers=headers, media_type=media)


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while piece := file.read(_PIECE_BYTES):
            yield piece
