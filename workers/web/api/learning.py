"""Routes for skills and dreams. What needs a worker is queued; 202 says that it has not ended yet."""

from contextlib import suppress

from fastapi import Response

from afterturn.contracts.dreams import DreamReport
from afterturn.contracts.errors import WaitTimeout
from afterturn.contracts.http import DreamOrder, Page, SkillOrder
from afterturn.contracts.skills import Skill, SkillDetail
from afterturn.pipeline.operations import dreams, skill_listing
from afterturn.pipeline.operations.skills import request_evolution, wait_for_evolution
from afterturn.workers.web.api.access import STORE, TheClient, TheStore, guarded
from afterturn.workers.web.api.binding import open_to_users
from afterturn.workers.web.api.paging import ThePlace
from afterturn.workers.web.api.readers import TheReader, warnings_for
from afterturn.workers.web.api.waiting import Wait, patiently

reading, writing, ruling = guarded("read", STORE), guarded("write", STORE), guarded("admin", STORE)
ROUTERS = (reading, writing, ruling)


@reading.get("/skills", openapi_extra=open_to_users("read"))
def list_skills(client: TheClient, store: TheStore, reader: TheReader, place: ThePlace) -> Page[Skill]:
    """By name."""
    if (held := client.stores.find(store.name)) is None:
        return Page(items=[])
    seen = held.seen_by(reader)
    return place.page_of({skill.name: skill for skill in skill_listing.listed(seen)}, warnings_for(seen))


@reading.get("/skills/{name}", openapi_extra=open_to_users("read"))
def show_skill(name: str, store: TheStore, reader: TheReader, version: int | None = None) -> SkillDetail:
    return store.skills.show(name, version, **reader.model_dump())


@writing.post("/skills/evolve", responses={202: {"model": Page[Skill]}})
async def evolve(client: TheClient, store: TheStore, response: Response, wait: Wait = 0) -> Page[Skill]:
    """Learn now from all that is pending, and list the skills."""

    def learn(seconds: float) -> Page[Skill]:
        job_id = request_evolution(client, store.name)
        try:
            wait_for_evolution(client, job_id, seconds)
        except WaitTimeout:
            response.status_code = 202
        return Page(items=store.skills.list())

    return await patiently(learn, wait)


@ruling.post("/skills/{name}/approve")
def approve_skill(name: str, store: TheStore, order: SkillOrder | None = None) -> Skill:
    """Publish the version that waits."""
    return store.skills.approve(name, user=order.user if order else None)


@ruling.post("/skills/{name}/reject")
def reject_skill(name: str, store: TheStore, order: SkillOrder | None = None) -> Skill:
    """Refuse the version that waits."""
    return store.skills.reject(name, user=order.user if order else None)


@ruling.post("/skills/{name}/rollback")
def roll_back_skill(name: str, store: TheStore, order: SkillOrder | None = None) -> Skill:
    """Return to its parent version or, if it has none, withdraw it."""
    return store.skills.rollback(name, user=order.user if order else None)


@writing.post("/dream", responses={202: {"model": DreamReport}})
async def dream(
    client: TheClient, store: TheStore, response: Response, order: DreamOrder | None = None, wait: Wait = 0
) -> DreamReport:
    """Consolidate now. While a dream is held for review, this gives that one instead."""

    def consolidate(seconds: float) -> DreamReport:
        with suppress(WaitTimeout):
            return dreams.dream(client, store.name, dry_run=bool(order and order.dry_run), timeout=seconds)
        response.status_code = 202
        return DreamReport(store=store.name, outcome="queued")

    return await patiently(consolidate, wait)


@ruling.post("/dream/approve")
def approve_dream(client: TheClient, store: TheStore) -> DreamReport:
    """Apply the dream that is held for review."""
    return dreams.approve_dream(client, store.name)


@ruling.post("/dream/discard")
def discard_dream(client: TheClient, store: TheStore) -> DreamReport:
    return dreams.discard_dream(client, store.name)
