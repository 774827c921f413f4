"""Erasing a user or a message, after a preview and a confirmation.

The target is in the address and not in the form, because a browser rewrites the line breaks in a form's fields.
"""

from typing import Annotated

from fastapi import Form, Request, Response

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.pipeline.store.lookup import find_own_message
from afterturn.workers.web.api.access import StoreDep
from afterturn.workers.web.dashboard.pages import pages, redirect, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, WholeStore

admin_routes = pages("admin", PREFIX)
ROUTERS = (admin_routes,)


@admin_routes.get("/erase")
def preview(
    request: Request,
    store: WholeStore,
    store_client: StoreDep,
    user: str | None = None,
    message: str | None = None,
) -> Response:
    receipt = store_client.erase(user=user, message=message, dry_run=True)
    said = find_own_message(store, message, user) if message else None
    return render(request, "store/erase.html", receipt=receipt, user=user, said=said)


@admin_routes.post("/erase")
def erase(
    store_client: StoreDep,
    user: str | None = None,
    message: str | None = None,
    confirmed: Annotated[bool, Form()] = False,
) -> Response:
    if not confirmed:
        raise InvalidInput("Nothing was erased, because the box that confirms it was not ticked.")
    receipt = store_client.erase(user=user, message=message)
    notice = "Nothing matched, so nothing was erased."
    if receipt.commit:
        notice = (
            f"Erased {counted(receipt.messages, 'message')} and "
            f"{counted(receipt.memories, 'memory', 'memories')}, in commit {receipt.commit}."
        )
    return redirect(f"/stores/{store_client.name}/{'memories' if message else 'users'}", notice)
