"""Reading and editing a store's schema."""

import re
from typing import Annotated

from fastapi import Form, Request, Response

from afterturn.contracts.errors import AfterturnError
from afterturn.workers.web.api.access import StoreDep
from afterturn.workers.web.dashboard.pages import pages, redirect, render, status_of
from afterturn.workers.web.dashboard.store.opened import PREFIX, WholeStore

read_routes, admin_routes = pages("read", PREFIX), pages("admin", PREFIX)
ROUTERS = (read_routes, admin_routes)


@read_routes.get("/schema")
def schema(request: Request, _: WholeStore, store_client: StoreDep) -> Response:
    saved = store_client.schema()
    return render(
        request,
        "store/schema.html",
        saved=saved,
        text=saved.text,
        error=saved.error,
        faulty_line=_faulty_line(saved.text, saved.error or ""),
    )


@admin_routes.post("/schema")
def set_schema(
    request: Request,
    _: WholeStore,
    store_client: StoreDep,
    text: Annotated[str, Form()] = "",
    version: Annotated[str | None, Form()] = None,
) -> Response:
    text = text.replace("\r\n", "\n")  # A browser sends every line break as CRLF.
    try:
        store_client.set_schema(text, version=version)
    except AfterturnError as error:
        saved = store_client.schema()
        return render(
            request,
            "store/schema.html",
            status_of(error),
            saved=saved,
            text=text,
            error=str(error),
            changed_meanwhile=version not in (None, saved.version),
            faulty_line=_faulty_line(text, str(error)),
            refused=True,
        )
    return redirect(f"/stores/{store_client.name}/schema", "The schema was saved.")


def _faulty_line(text: str, error: str) -> tuple[int, str] | None:
    """The number and the text of the line that the error names. A textarea shows no line numbers."""
    found = re.search(r"at line (\d+)", error)
    lines = dict(enumerate(text.split("\n"), 1))
    return (int(found[1]), lines[int(found[1])]) if found and int(found[1]) in lines else None
