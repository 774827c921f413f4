"""A store's skills. A ruling applies only to the version that the person was looking at."""

from typing import Annotated

from fastapi import Form, Request, Response

from afterturn.contracts.errors import Conflict
from afterturn.contracts.skills import Skill
from afterturn.pipeline.operations import skill_listing
from afterturn.pipeline.operations.skills import Skills
from afterturn.pipeline.store.store import Store
from afterturn.workers.web.api.access import TheClient
from afterturn.workers.web.dashboard.pages import done, pages, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, Narrowed, Opened

reading, writing, ruling = pages("read", PREFIX), pages("write", PREFIX), pages("admin", PREFIX)
ROUTERS = (reading, writing, ruling)

Seen = Annotated[int, Form()]


@reading.get("/skills")
def skills(request: Request, held: Narrowed) -> Response:
    return render(request, "store/skills.html", skills=skill_listing.listed(held))


@reading.get("/skills/{name}")
def skill(request: Request, name: str, held: Opened, version: int | None = None) -> Response:
    shown = skill_listing.shown(held, name, version)
    return render(request, "store/skill.html", skill=shown, standing=skill_listing.summary(held, name))


@writing.post("/skills/evolve")
def evolve(client: TheClient, held: Opened) -> Response:
    Skills(client, held.name).evolve(wait=False)
    return done(f"/stores/{held.name}/skills", "Queued. What a worker learns will show here.")


@ruling.post("/skills/{name}/approve")
def approve(name: str, version: Seen, client: TheClient, held: Opened) -> Response:
    _require_seen(skill_listing.summary(held, name).staged, version)
    return _ruled(held, Skills(client, held.name).approve(name), f"Version {version} is published.")


@ruling.post("/skills/{name}/reject")
def reject(name: str, version: Seen, client: TheClient, held: Opened) -> Response:
    _require_seen(skill_listing.summary(held, name).staged, version)
    return _ruled(held, Skills(client, held.name).reject(name), f"Version {version} was rejected.")


@ruling.post("/skills/{name}/rollback")
def roll_back(name: str, version: Seen, client: TheClient, held: Opened) -> Response:
    _require_seen(skill_listing.summary(held, name).version, version)
    return _ruled(held, Skills(client, held.name).rollback(name), f"Version {version} was rolled back.")


def _require_seen(current: int | None, seen: int) -> None:
    if current != seen:
        raise Conflict(
            "The skill has changed since that page was loaded. Nothing was done; look at it again."
        )


def _ruled(held: Store, skill: Skill, notice: str) -> Response:
    return done(f"/stores/{held.name}/skills/{skill.name}", notice)
