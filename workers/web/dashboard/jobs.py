"""The pages about events, their jobs and dead letters. The ledger holds no conversation text."""

from typing import Annotated, Literal

from fastapi import Form, Request, Response

from afterturn.pipeline.operations import event_history, job_control
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.web.api.access import ClientDep
from afterturn.workers.web.api.paging import MAX_POSITION, Position
from afterturn.workers.web.dashboard.pages import PAGE_ROWS, pages, redirect, render

_DEAD_SHOWN = 200

read_routes, admin_routes = pages("read"), pages("admin")
ROUTERS = (read_routes, admin_routes)


@read_routes.get("/events")
def events(request: Request, client: ClientDep, name: str = "", before: Position = MAX_POSITION) -> Response:
    found = event_history.recent_events(client.settings, name.strip().lower(), before, PAGE_ROWS + 1)
    more = found[PAGE_ROWS - 1][0].turn if len(found) > PAGE_ROWS else None
    return render(request, "events.html", rows=found[:PAGE_ROWS], name=name, more=more)


@read_routes.get("/events/{key}")
def event(request: Request, client: ClientDep, key: str) -> Response:
    jobs, memories = event_history.event_details(client, key)
    return render(
        request, "event.html", key=key, jobs=jobs, ending=event_history.event_state(jobs), memories=memories
    )


@read_routes.get("/dead")
def dead(request: Request, client: ClientDep) -> Response:
    jobs, total = event_history.latest_dead_letters(client.settings, _DEAD_SHOWN)
    return render(request, "dead.html", jobs=jobs, total=total)


@admin_routes.post("/dead")
def retry_or_discard(
    client: ClientDep,
    action: Annotated[Literal["retry", "discard"], Form()],
    job: Annotated[list[str] | None, Form()] = None,
) -> Response:
    if not job:
        return redirect("/dead", "Tick the dead letters first.")
    change, result = (
        (job_control.retry, "queued again") if action == "retry" else (job_control.discard, "discarded")
    )
    return redirect("/dead", f"{counted(change(client.settings, job), 'dead letter')} {result}.")
