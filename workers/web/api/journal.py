"""Routes for a whole store: its log, verification, revert, rebuild, erasure and export."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO

from fastapi.responses import StreamingResponse

from afterturn.contracts.erasure import ErasureReceipt
from afterturn.contracts.http import ErasureOrder, Page, RebuildOrder, RevertOrder
from afterturn.contracts.portability import EXPORT_HEADER, ExportFormat
from afterturn.contracts.repairs import Rebuild, Reverted, ShownCommit
from afterturn.contracts.results import Commit, JournalRepair, Verification
from afterturn.pipeline.home.disk import writing_to
from afterturn.pipeline.home.paths import make_folder
from afterturn.pipeline.operations import browsing
from afterturn.pipeline.operations.repair import reconsolidation
from afterturn.workers.web.api.access import STORE, ClientDep, StoreDep, guarded
from afterturn.workers.web.api.binding import open_to_users
from afterturn.workers.web.api.paging import PagingDep
from afterturn.workers.web.api.waiting import Wait, run_with_deadline

read_routes, admin_routes = guarded("read", STORE), guarded("admin", STORE)
ROUTERS = (read_routes, admin_routes)

_CHUNK_BYTES = 1 << 20
_SKIPPED_NAMED = 10  # Proxies limit the size of a header.
_MEDIA = {"archive": ("application/gzip", "tar.gz"), "jsonl": ("application/x-ndjson", "jsonl")}


@read_routes.get("/log")
def log(client: ClientDep, store: StoreDep, paging: PagingDep, all: bool = False) -> Page[Commit]:
    """Newest first. With `all`, also the commits that changed no memory."""
    if (local_store := client.stores.find(store.name)) is None:
        return Page(items=[])
    found = browsing.list_commits(local_store, "all" if all else "changes", paging.after, paging.limit + 1)
    return paging.page((commit.id, commit) for commit in found)


@read_routes.get("/commits/{id}")
def commit(id: str, store: StoreDep) -> ShownCommit:
    """A commit, with the difference that it made to each file."""
    return store.show(id)


@read_routes.get("/verify")
def verify(store: StoreDep) -> Verification:
    """Check files, journal and index. Damage is listed, and is no error."""
    return store.verify()


@admin_routes.post("/repair")
def repair(store: StoreDep) -> JournalRepair:
    """Mend a damaged journal from the store's history."""
    return store.repair()


@admin_routes.post("/revert")
def revert(order: RevertOrder, store: StoreDep) -> Reverted:
    """Undo commits, and keep later work."""
    return store.revert(*order.commits, **order.model_dump(exclude={"commits"}))


@admin_routes.post("/reconsolidate")
async def reconsolidate(
    client: ClientDep, store: StoreDep, order: RebuildOrder | None = None, wait: Wait = 0
) -> Rebuild:
    """Rebuild from the sources. Repeat it until nothing is `pending`: it then gives, or applies, the difference."""
    options = (order or RebuildOrder()).model_dump()

    def rebuild(seconds: float) -> Rebuild:
        if not (begun := store.reconsolidate(**options, wait=False)).pending or not seconds:
            return begun
        reconsolidation.wait_for_replay(client, store.name, seconds)
        return store.reconsolidate(**options, wait=False)

    return await run_with_deadline(store.name, rebuild, wait)


@admin_routes.post("/erase", openapi_extra=open_to_users("write"))
def erase(order: ErasureOrder, store: StoreDep) -> ErasureReceipt:
    """Remove for good."""
    return store.erase(**order.model_dump())


@admin_routes.get(
    "/export",
    response_class=StreamingResponse,
    responses={200: {"content": {media: {} for media, _ in _MEDIA.values()}}},
    openapi_extra=open_to_users("read"),
)
def export(
    client: ClientDep, store: StoreDep, format: ExportFormat = "archive", user: str | None = None
) -> StreamingResponse:
    """The whole store, or one user's data, as `afterturn import` reads it."""
    # Through a temporary file: a failure then gives an error response, and a slow reader holds no thread.
    with writing_to(client.settings.home), ExitStack() as stack:
        file = stack.enter_context(tempfile.TemporaryFile(dir=make_folder(client.settings.home, "run")))
        result = store.export(file, format, user=user)
        size = file.tell()
        file.seek(0)
        stack.pop_all()
    media, suffix = _MEDIA[format]
    headers = {
        "Content-Length": str(size),
        "Content-Disposition": f'attachment; filename="{store.name}.{suffix}"',
        EXPORT_HEADER: json.dumps(
            result.but(skipped=result.skipped[:_SKIPPED_NAMED]).model_dump(mode="json")
        ),
    }
    return StreamingResponse(_chunks(file), headers=headers, media_type=media)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
