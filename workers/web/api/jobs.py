"""Routes for an operator's control of jobs. A token for some stores learns nothing about the others."""

import re
from contextlib import closing
from typing import Annotated

from fastapi import Query, Response

from afterturn.contracts.http import Page
from afterturn.contracts.job_orders import DiscardOrder, PauseOrder, RetryOrder
from afterturn.contracts.jobs import Job
from afterturn.pipeline.client.jobs import JobsClient
from afterturn.pipeline.home.paths import SHADOW, store_name
from afterturn.pipeline.ledger import control
from afterturn.pipeline.ledger.job_queries import dead_jobs_after
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.tokens import Grant, Level
from afterturn.pipeline.operations import job_control
from afterturn.pipeline.operations.job_control import Discarded, Paused, Retried, Spending
from afterturn.workers.web.api.access import ClientDep, GrantDep, guarded, require
from afterturn.workers.web.api.paging import PagingDep
from afterturn.workers.web.api.waiting import Wait, run_with_deadline

read_routes, admin_routes = guarded("read", "/v1"), guarded("admin", "/v1")
ROUTERS = (read_routes, admin_routes)


@read_routes.get("/dead")
def dead_letters(
    client: ClientDep, grant: GrantDep, paging: PagingDep, store: str | None = None
) -> Page[Job]:
    """Jobs that failed and will not be retried automatically, oldest first."""
    after = int(paging.after) if re.fullmatch("[0-9]{1,18}", paging.after) else 0
    with closing(Ledger(client.settings)) as ledger:
        found = dead_jobs_after(ledger, _scope(grant, store, "read"), after, paging.limit + 1)
    return paging.page((str(number), job) for number, job in found)


@admin_routes.post("/dead/retry")
def retry_dead_letters(client: ClientDep, grant: GrantDep, order: RetryOrder) -> Retried:
    """Queue dead letters again. With no `jobs`, all of them."""
    return JobsClient(client).retry(order.jobs, _scope(grant, order.store, "admin"))


@admin_routes.post("/dead/discard")
def discard_dead_letters(client: ClientDep, grant: GrantDep, order: DiscardOrder) -> Discarded:
    """Mark dead letters as skipped. They cannot be retried afterwards."""
    store = _scope(grant, order.store, "admin")
    job_control.require_jobs_or_all(order.jobs, order.all)
    with closing(Ledger(client.settings)) as ledger:
        chosen = job_control.choose_dead_letters(ledger, store, order.jobs)
    return Discarded(discarded=job_control.discard(client.settings, chosen, grant))


@read_routes.get("/trace")
def trace(client: ClientDep, grant: GrantDep, id: str) -> Page[Job]:
    """The jobs that an event caused, as one page. `id` is the event's key, its start, or a receipt's id."""
    found = JobsClient(client).trace(id.partition("~")[0])  # A bound token's receipt ends in a signature.
    if not (jobs := [job for job in found if grant.allows(job.store.removesuffix(SHADOW), "read")]):
        raise job_control.nothing_to_trace(client.settings)
    return Page(items=jobs)


@admin_routes.post("/pause", responses={202: {"model": Paused, "description": "Some jobs still run."}})
async def pause(
    client: ClientDep, grant: GrantDep, order: PauseOrder, response: Response, wait: Wait = 0
) -> Paused:
    """Stop starting jobs. Events are still accepted."""
    store = _scope(grant, order.store, "admin")

    def pause_within(seconds: float) -> Paused:
        with closing(Ledger(client.settings)) as ledger:
            if not job_control.pause_and_wait(ledger, store, order.stage, seconds):
                response.status_code = 202
            return _visible(Paused(pauses=control.pauses(ledger)), grant)

    return await run_with_deadline(order.store or "", pause_within, wait)


@admin_routes.post("/resume")
def resume(client: ClientDep, grant: GrantDep, order: PauseOrder) -> Paused:
    """Lift this pause or, if it does not hold, the narrower ones that match. It answers with those left."""
    return _visible(JobsClient(client).resume(_scope(grant, order.store, "admin"), order.stage), grant)


@read_routes.get("/budget")
def budget(
    client: ClientDep,
    grant: GrantDep,
    store: str | None = None,
    days: Annotated[int, Query(ge=1, le=job_control.MAX_SPENDING_DAYS)] = job_control.SPENDING_DAYS,
) -> Spending:
    """Today's token budgets, and the use on each UTC day. The overall budget needs a token for every store."""
    found = JobsClient(client).budget(_scope(grant, store, "read"), days)
    return found.but(budgets=[one for one in found.budgets if grant.allows(one.store, "read")])


def _scope(grant: Grant, named: str | None, level: Level) -> str | None:
    """The store that a request concerns, or None for all. A token for a single store need not name it."""
    store = grant.only_store if named is None else store_name(named)
    require(grant, store, level)
    return store


def _visible(paused: Paused, grant: Grant) -> Paused:
    """A pause of every store concerns each of them, so any token sees it."""
    return Paused(pauses=[one for one in paused.pauses if not one.store or grant.allows(one.store, "read")])
