"""The pages about events and their jobs. The ledger holds no text, so neither do they."""

from typing import Annotated, Literal

from fastapi import Form, Request, Response

from afterturn.contracts.errors import NotFound
from afterturn.contracts.jobs import Job
from afterturn.pipeline.home.wake import wake
from afterturn.pipeline.ledger import control
from afterturn.pipeline.operations.status import Watch
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.web.api.access import TheClient
from afterturn.workers.web.api.paging import NEWEST, Position
from afterturn.workers.web.dashboard.pages import PAGE_ROWS, done, pages, render

_DEAD_SHOWN = 200

reading, ruling = pages("read"), pages("admin")
ROUTERS = (reading, ruling)


@reading.get("/events")
def events(request: Request, client: TheClient, name: str = "", before: Position = NEWEST) -> Response:
    with Watch(client.settings) as watch:
        where = "+stage = 'intake' AND +event NOT NULL AND +turn < ?1 AND ?2 IN ('', +store)"
        taken = watch.ledger.jobs(
            f"{where} ORDER BY number DESC LIMIT ?3", before, name.strip().lower(), PAGE_ROWS + 1
        )
        rows = [
            (job, _ending(watch.ledger.jobs("event = ? ORDER BY number", job.event)))
            for job in taken[:PAGE_ROWS]
        ]
    more = taken[PAGE_ROWS - 1].turn if len(taken) > PAGE_ROWS else None
    return render(request, "events.html", rows=rows, name=name, more=more)


@reading.get("/events/{key}")
def event(request: Request, client: TheClient, key: str) -> Response:
    with Watch(client.settings) as watch:
        jobs = watch.ledger.jobs("event = ? ORDER BY number LIMIT 200", key)
    if not jobs:
        raise NotFound("The ledger has no job of that event. Finished jobs are pruned after a while.")
    memories = []
    if store := client.stores.find(jobs[0].store):
        cited = "SELECT memory FROM messages JOIN evidence ON evidence.session = messages.session AND message = id"
        memories = list(store.catalog.memories(f"number IN ({cited} WHERE event = ?) LIMIT 50", key))
    return render(request, "event.html", key=key, jobs=jobs, ending=_ending(jobs), memories=memories)


@reading.get("/dead")
def dead(request: Request, client: TheClient) -> Response:
    with Watch(client.settings) as watch:
        jobs = watch.ledger.jobs("state = 'dead' ORDER BY +finished DESC LIMIT ?", _DEAD_SHOWN)
        total = watch.ledger.db.execute("SELECT count(*) FROM jobs WHERE state = 'dead'").fetchone()[0]
    return render(request, "dead.html", jobs=jobs, total=total)


@ruling.post("/dead")
def rule_on_dead(
    client: TheClient,
    action: Annotated[Literal["retry", "discard"], Form()],
    job: Annotated[list[str] | None, Form()] = None,
) -> Response:
    if not job:
        return done("/dead", "Tick the dead letters first.")
    with Watch(client.settings) as watch:
        if action == "retry":
            notice = f"{counted(watch.ledger.revive(job), 'dead letter')} queued again."
        else:
            notice = f"{counted(control.discard(watch.ledger, watch.outbox, job), 'dead letter')} discarded."
    wake(client.settings.home)
    return done("/dead", notice)


def _ending(jobs: list[Job]) -> tuple[str, Job]:
    """Where an event stands, and the job that says why."""
    for state, states in (("pending", ("waiting", "queued", "running")), ("dead", ("dead",))):
        if found := next((job for job in jobs if job.state in states), None):
            return state, found
    return "done", jobs[-1]
