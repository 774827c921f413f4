"""The pages about events and dead letters. Each keeps to the stores that the token may see."""

from typing import Annotated, Literal

from fastapi import Form, Request, Response

from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.ledger.tokens import Grant
from afterturn.pipeline.operations import job_control
from afterturn.pipeline.operations.event_history.dead_letters import dead_letters, with_events
from afterturn.pipeline.operations.event_history.details import event_detail
from afterturn.pipeline.operations.event_history.search import find_events, read_search
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.web.api.access import ClientDep, GrantDep
from afterturn.workers.web.api.paging import Position
from afterturn.workers.web.dashboard.pages import PAGE_ROWS, error_page, pages, redirect, render

_DEAD_SHOWN = 200

read_routes, admin_routes = pages("read", any_store=True), pages("admin", any_store=True)
ROUTERS = (read_routes, admin_routes)


@read_routes.get("/events")
def events(
    request: Request,
    client: ClientDep,
    grant: GrantDep,
    q: str = "",
    user: str = "",
    session: str = "",
    store: str = "",
    since: str = "",
    until: str = "",
    cursor: str = "",
) -> Response:
    if refusal := _refusal(request, grant, store):
        return refusal
    # The form sends every field, so a blank one is no condition.
    search = read_search(q, user or None, session, since, until)
    typed = {"q": q, "user": user, "session": session, "store": store, "since": since, "until": until}
    return render(
        request,
        "events.html",
        found=find_events(client, _stores(grant, store), search, cursor, PAGE_ROWS),
        filters={name: value for name, value in typed.items() if value},
        is_search=not search.is_empty,
    )


@read_routes.get("/events/{key}")
def event(
    request: Request, client: ClientDep, grant: GrantDep, key: str, store: str = "", offset: Position = 0
) -> Response:
    if refusal := _refusal(request, grant, store):
        return refusal
    return render(request, "event.html", event=event_detail(client, _stores(grant, store), key, offset))


@read_routes.get("/dead")
def dead(request: Request, client: ClientDep, grant: GrantDep, store: str = "") -> Response:
    if refusal := _refusal(request, grant, store):
        return refusal
    jobs = [*dead_letters(client, _stores(grant, store)).values()]
    return render(request, "dead.html", rows=with_events(client, jobs[:_DEAD_SHOWN]), total=len(jobs))


@read_routes.get("/dead/{job_id}")
def dead_letter(
    request: Request, client: ClientDep, grant: GrantDep, job_id: str, offset: Position = 0
) -> Response:
    job = job_control.dead_letters_named(dead_letters(client, grant.stores), job_id)[0]
    found = event_detail(client, grant.stores, job.event, offset) if job.event else None
    return render(request, "dead_letter.html", job=job, event=found)


@admin_routes.post("/dead")
def retry_or_discard(
    client: ClientDep,
    grant: GrantDep,
    action: Annotated[Literal["retry", "discard"], Form()],
    job: Annotated[list[str] | None, Form()] = None,
) -> Response:
    if not job:
        return redirect("/dead", "Tick the dead letters first.")
    # Those that someone else has dealt with since the page was shown are passed over.
    chosen = [*dead_letters(client, grant.stores).keys() & job]
    if action == "retry":
        return redirect(
            "/dead", f"{counted(job_control.retry(client.settings, chosen), 'dead letter')} queued again."
        )
    count = job_control.discard(client.settings, chosen, grant)
    return redirect("/dead", f"{counted(count, 'dead letter')} discarded.")


def _stores(grant: Grant, typed: str) -> list[str] | None:
    """The store that is named, else all that the token may see."""
    return [store_name(typed.strip())] if typed.strip() else grant.stores


def _refusal(request: Request, grant: Grant, typed: str) -> Response | None:
    if all(grant.allows(store, "read") for store in _stores(grant, typed) or ()):
        return None
    return error_page(request, 403, "This needs a token with read access to that store.")
