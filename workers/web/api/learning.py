"""Routes for skills and dreams. Work for the pipeline is queued, and status 202 means that it has not finished."""

from contextlib import suppress

from fastapi import Response

from afterturn.contracts.dreams import DreamReport
from afterturn.contracts.errors import WaitTimeout
from afterturn.contracts.http import DreamOrder, Page, SkillOrder
from afterturn.contracts.skills import Skill, SkillDetail
from afterturn.pipeline.operations import dreams, skill_listing
from afterturn.pipeline.operations.skills import request_evolution, wait_for_evolution
from afterturn.workers.web.api import skill_packages
from afterturn.workers.web.api.access import STORE, ClientDep, StoreDep, guarded
from afterturn.workers.web.api.binding import open_to_users
from afterturn.workers.web.api.paging import PagingDep
from afterturn.workers.web.api.readers import ReaderDep, warnings_for
from afterturn.workers.web.api.waiting import Wait, run_with_deadline

read_routes, write_routes, admin_routes = (
    guarded("read", STORE),
    guarded("write", STORE),
    guarded("admin", STORE),
)
ROUTERS = (read_routes, write_routes, admin_routes, *skill_packages.ROUTERS)


@read_routes.get("/skills", openapi_extra=open_to_users("read"))
def list_skills(client: ClientDep, store: StoreDep, reader: ReaderDep, paging: PagingDep) -> Page[Skill]:
    """By name."""
    if (local_store := client.stores.find(store.name)) is None:
        return Page(items=[])
    visible = local_store.seen_by(reader)
    return paging.page_of(
        {skill.name: skill for skill in skill_listing.listed(visible)}, warnings_for(visible)
    )


@read_routes.get("/skills/{name}", openapi_extra=open_to_users("read"))
def show_skill(name: str, store: StoreDep, reader: ReaderDep, version: int | None = None) -> SkillDetail:
    return store.skills.show(name, version, **reader.model_dump())


@write_routes.post("/skills/evolve", responses={202: {"model": Page[Skill]}})
async def evolve(client: ClientDep, store: StoreDep, response: Response, wait: Wait = 0) -> Page[Skill]:
    """Learn now from all that is pending, and list the skills."""

    def learn(seconds: float) -> Page[Skill]:
        job_id = request_evolution(client, store.name)
        try:
            wait_for_evolution(client, job_id, seconds)
        except WaitTimeout:
            response.status_code = 202
        return Page(items=store.skills.list())

    return await run_with_deadline(store.name, learn, wait)


@admin_routes.post("/skills/{name}/approve")
def approve_skill(name: str, store: StoreDep, order: SkillOrder | None = None) -> Skill:
    """Publish the version that waits."""
    return store.skills.approve(name, user=order.user if order else None)


@admin_routes.post("/skills/{name}/reject")
def reject_skill(name: str, store: StoreDep, order: SkillOrder | None = None) -> Skill:
    """Refuse the version that waits."""
    return store.skills.reject(name, user=order.user if order else None)


@admin_routes.post("/skills/{name}/rollback")
def roll_back_skill(name: str, store: StoreDep, order: SkillOrder | None = None) -> Skill:
    """Return to its parent version or, if it has none, withdraw it."""
    return store.skills.rollback(name, user=order.user if order else None)


@write_routes.post("/dream", responses={202: {"model": DreamReport}})
async def dream(
    client: ClientDep, store: StoreDep, response: Response, order: DreamOrder | None = None, wait: Wait = 0
) -> DreamReport:
    """Consolidate now. While a dream is held for review, this gives that one instead."""

    def consolidate(seconds: float) -> DreamReport:
        with suppress(WaitTimeout):
            return dreams.dream(client, store.name, dry_run=bool(order and order.dry_run), timeout=seconds)
        response.status_code = 202
        return DreamReport(store=store.name, outcome="queued")

    return await run_with_deadline(store.name, consolidate, wait)


@admin_routes.post("/dream/approve")
def approve_dream(client: ClientDep, store: StoreDep) -> DreamReport:
    """Apply the dream that is held for review."""
    return dreams.approve_dream(client, store.name)


@admin_routes.post("/dream/discard")
def discard_dream(client: ClientDep, store: StoreDep) -> DreamReport:
    return dreams.discard_dream(client, store.name)
