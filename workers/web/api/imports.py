"""The route that imports a file. It is written to disk as it arrives, and then read as a local file is."""

import shutil
from pathlib import Path
from typing import Annotated

import anyio
from fastapi import HTTPException, Query, Request
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.portability import Imported
from afterturn.pipeline.home.disk import writing_to
from afterturn.pipeline.home.paths import make_folder, store_name
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.tokens import Grant
from afterturn.pipeline.portability.folders import unpack_folder
from afterturn.pipeline.portability.imports import import_store
from afterturn.pipeline.portability.scratch import scratch_folder
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.stores import Stores
from afterturn.workers.web.api.access import ClientDep, GrantDep, guarded, require
from afterturn.workers.web.api.threads import store_turn

admin_routes = guarded("admin", "/v1", body_limit=None)
ROUTERS = (admin_routes,)

_STALL_SECONDS = 120
_NAME_BYTES = 255
_FILE_BODY = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


class _GrantedStores(Stores):
    """Refuses the stores that the token may not administer, since an export names its own store."""

    def __init__(self, settings: Settings, grant: Grant) -> None:
        super().__init__(settings)
        self._grant = grant

    def for_writing(self, name: str) -> Store:
        require(self._grant, store_name(name), "admin")
        return super().for_writing(name)


@admin_routes.post("/import", openapi_extra={"requestBody": _FILE_BODY})
async def import_file(
    *,
    request: Request,
    client: ClientDep,
    grant: GrantDep,
    store: Annotated[str | None, Query(description="By default, the store that an export names.")] = None,
    default_store: Annotated[str | None, Query(description="For a file that names no store.")] = None,
    user: Annotated[
        str | None, Query(description="Owns instructions, and memories that name no user.")
    ] = None,
    filename: Annotated[str, Query(description="The file's name, without its folder.")] = "upload",
    folder: Annotated[bool, Query(description="The body is a MemFlywheel folder, as a tar file.")] = False,
) -> Imported:
    """Import the file in the body: any that `afterturn import` reads."""
    if store is not None:
        require(grant, store_name(store), "admin")
    if filename in ("", ".", "..") or {"/", "\0"} & set(filename) or len(filename.encode()) > _NAME_BYTES:
        raise InvalidInput("filename must be the name of a file, without its folder")
    default = store_name(default_store or grant.only_store or client.settings.store)

    def load(source: Path) -> Imported:
        if folder:
            unpack_folder(source, unpacked := source.with_name("folder"))
            source = unpacked
        return import_store(_GrantedStores(client.settings, grant), source, store, default, user=user)

    home = client.settings.home
    with writing_to(home), scratch_folder(Path(make_folder(home, "run")), "import-") as scratch:
        (received := scratch / "received").mkdir()
        await _receive(request, path := received / ("folder.tar" if folder else filename))
        try:
            async with store_turn(default if store is None else store_name(store), "change"):
                result = await run_in_threadpool(load, path)
        except InvalidInput as error:
            # The sender knows the file by its name, and not by its place on this machine.
            raise type(error)(str(error).replace(f"{received}/", "")) from None
    return result.but(unreadable=[line.replace(f"{received}/", "") for line in result.unreadable])


async def _receive(request: Request, path: Path) -> None:
    room = shutil.disk_usage(path.parent).free // 2  # The import needs as much again.
    too_large = LimitExceeded("the file is larger than half of the server's free disk space")
    if int(request.headers.get("content-length", 0)) > room:
        raise too_large
    try:
        async with await anyio.open_file(path, "wb") as file:
            with anyio.fail_after(_STALL_SECONDS) as patience:
                async for chunk in request.stream():
                    if (room := room - len(chunk)) < 0:
                        raise too_large
                    await file.write(chunk)
                    patience.deadline = anyio.current_time() + _STALL_SECONDS
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "the file did not arrive whole, and nothing was imported") from None
