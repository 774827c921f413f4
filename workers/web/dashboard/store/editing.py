"""Adding, correcting and pinning memories. A form that is refused comes back with the error and what was typed."""

from typing import Annotated, Literal, get_args
from urllib.parse import quote

from fastapi import Form, Request, Response

from afterturn.contracts.candidates import Kind
from afterturn.contracts.errors import AfterturnError, Conflict
from afterturn.contracts.memories import Memory
from afterturn.contracts.users import ALL_USERS
from afterturn.pipeline.operations import browsing
from afterturn.workers.web.api.access import StoreDep
from afterturn.workers.web.dashboard.pages import pages, redirect, render, status_of
from afterturn.workers.web.dashboard.store.memory_form import MemoryForm, MemoryFormDep
from afterturn.workers.web.dashboard.store.opened import PREFIX, WholeStore

write_routes = pages("write", PREFIX)
ROUTERS = (write_routes,)

_KINDS = get_args(Kind)


@write_routes.get("/remember")
def new_memory(request: Request, _: WholeStore, user: str = "") -> Response:
    return render(request, "store/remember.html", form=MemoryForm(), kinds=_KINDS, user=user)


@write_routes.post("/remember")
def remember(
    *,
    request: Request,
    _: WholeStore,
    store_client: StoreDep,
    form: MemoryFormDep,
    user: str = "",
    owner: Annotated[str, Form()] = "",
    kind: Annotated[Kind | Literal[""], Form()] = "",
    shared: Annotated[bool, Form()] = False,
    pin: Annotated[bool, Form()] = False,
) -> Response:
    """The memory is for the `user` whose page it was added from, or else for the `owner` who was typed."""
    try:
        fields = {"text": "", **form.changes_from(MemoryForm())}
        memory = store_client.remember(
            **fields, user=user or owner.strip() or None, kind=kind or None, shared=shared, pin=pin
        )
    except AfterturnError as error:
        typed = {"form": form, "user": user, "owner": owner, "kind": kind, "shared": shared, "pin": pin}
        return render(
            request, "store/remember.html", status_of(error), error=str(error), kinds=_KINDS, **typed
        )
    return _to_memory(store_client.name, memory, "Remembered.")


@write_routes.get("/memories/{id}/edit")
def edit_memory(request: Request, id: str, store: WholeStore) -> Response:
    memory = browsing.get_memory(store, ALL_USERS, id)
    form = MemoryForm.of(memory)
    return render(request, "store/edit.html", memory=memory, form=form, version=form.version)


@write_routes.post("/memories/{id}/edit")
def update(
    *,
    request: Request,
    id: str,
    store: WholeStore,
    store_client: StoreDep,
    form: MemoryFormDep,
    version: Annotated[str, Form()] = "",
) -> Response:
    memory = browsing.get_memory(store, ALL_USERS, id)
    current = MemoryForm.of(memory)
    try:
        if version not in ("", current.version):
            raise Conflict("the memory has changed since this form was opened; save again to replace it")
        if not (changes := form.changes_from(current)):
            return _to_memory(store.name, memory, "Nothing was changed.")
        return _to_memory(store.name, store_client.update(memory.id, **changes), "Saved.")
    except AfterturnError as error:
        values = {"memory": memory, "form": form, "version": current.version, "error": str(error)}
        return render(request, "store/edit.html", status_of(error), **values)


@write_routes.post("/memories/{id}/pin")
def pin(id: str, store_client: StoreDep) -> Response:
    return _to_memory(
        store_client.name, store_client.pin(id), "Pinned: it is in the block, whatever the query."
    )


@write_routes.post("/memories/{id}/unpin")
def unpin(id: str, store_client: StoreDep) -> Response:
    return _to_memory(store_client.name, store_client.unpin(id), "Unpinned.")


def _to_memory(store: str, memory: Memory, notice: str) -> Response:
    return redirect(f"/stores/{store}/memories/{quote(memory.id)}", notice)
