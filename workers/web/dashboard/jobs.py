"""The pages about events and their jobs. The ledger holds no text, so neither do they."""

from typing import Annotated, Literal

from fastapi import Form, Request, Response

from afterturn.pipeline.operations import event_history, job_admin
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.web.api.access import TheClient
from afterturn.workers.web.api.paging import NEWEST, Position
from afterturn.workers.web.dashboard.pages import PAGE_ROWS, done, pages, render

_DEAD_SHOWN = 200

reading, ruling = pages("read"), pages("admin")
ROUTERS = (reading, ruling)


@reading.get("/events")
def events(request: Request, client: TheClient, name: str = "", before: Position = NEWEST) -> Response:
    found = event_history.recent_events(client.settings, name.strip().lower(), before, PAGE_ROWS + 1)
    more = found[PAGE_ROWS - 1][0].turn if len(found) > PAGE_ROWS else None
    return render(request, "events.html", rows=found[:PAGE_ROWS], name=name, more=more)


@reading.get("/events/{key}")
def event(request: Request, client: TheClient, key: str) -> Response:
    jobs, memories = event_history.event_details(client, key)
    return render(
        request, "event.html", key=key, jobs=jobs, ending=event_history.event_state(jobs), memories=memories
    )


@reading.get("/dead")
def dead(request: Request, client: TheClient) -> Response:
    jobs, total = event_history.latest_dead_letters(client.settings, _DEAD_SHOWN)
    return render(request, "dead.html", jobs=jobs, total=total)


@ruling.post("/dead")
def rule_on_dead(
    client: TheClient,
    action: Annotated[Literal["retry", "discard"], Form()],
    job: Annotated[list[str] | None, Form()] = None,
) -> Response:
    if not job:
        return done("/dead", "Tick the dead letters first.")
    change, result = (
        (job_admin.retry, "queued again") if action == "retry" else (job_admin.discard, "discarded")
    )
    return done("/dead", f"{counted(change(client.settings, job), 'dead letter')} {result}.")
