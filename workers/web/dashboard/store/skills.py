"""The skill pages. An action applies only to the version that the page showed."""

from typing import Annotated

from fastapi import Form, Request, Response

from afterturn.contracts.errors import Conflict
from afterturn.contracts.skills import Skill
from afterturn.pipeline.operations import skill_listing
from afterturn.pipeline.operations.skills import StoreSkills
from afterturn.pipeline.store.store import Store
from afterturn.workers.web.api.access import ClientDep
from afterturn.workers.web.dashboard.pages import pages, redirect, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, VisibleStore, WholeStore

read_routes, admin_routes = pages("read", PREFIX), pages("admin", PREFIX)
ROUTERS = (read_routes, admin_routes)

ShownVersion = Annotated[int, Form()]


@read_routes.get("/skills")
def skills(request: Request, store: VisibleStore) -> Response:
    return render(request, "store/skills.html", skills=skill_listing.listed(store))


@read_routes.get("/skills/{name}")
def skill(request: Request, name: str, store: WholeStore, version: int | None = None) -> Response:
    shown = skill_listing.shown(store, name, version)
    return render(request, "store/skill.html", skill=shown, standing=skill_listing.summary(store, name))


@admin_routes.post("/skills/{name}/approve")
def approve(name: str, version: ShownVersion, client: ClientDep, store: WholeStore) -> Response:
    _require_unchanged(skill_listing.summary(store, name).staged, version)
    return _back_to_skill(
        store, StoreSkills(client, store.name).approve(name), f"Version {version} is published."
    )


@admin_routes.post("/skills/{name}/reject")
def reject(name: str, version: ShownVersion, client: ClientDep, store: WholeStore) -> Response:
    _require_unchanged(skill_listing.summary(store, name).staged, version)
    return _back_to_skill(
        store, StoreSkills(client, store.name).reject(name), f"Version {version} was rejected."
    )


@admin_routes.post("/skills/{name}/rollback")
def roll_back(name: str, version: ShownVersion, client: ClientDep, store: WholeStore) -> Response:
    _require_unchanged(skill_listing.summary(store, name).version, version)
    return _back_to_skill(
        store, StoreSkills(client, store.name).rollback(name), f"Version {version} was rolled back."
    )


def _require_unchanged(current: int | None, seen: int) -> None:
    if current != seen:
        raise Conflict(
            "The skill has changed since that page was loaded. Nothing was done; look at it again."
        )


def _back_to_skill(store: Store, skill: Skill, notice: str) -> Response:
    return redirect(f"/stores/{store.name}/skills/{skill.name}", notice)
