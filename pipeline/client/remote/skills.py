"""The skill operations with their HTTP routes."""

import builtins
from typing import TYPE_CHECKING

from afterturn.contracts.skills import Package, Skill, SkillDetail
from afterturn.pipeline.client.remote.routes import served
from afterturn.pipeline.operations.skills import StoreSkills

if TYPE_CHECKING:
    from afterturn.pipeline.client.client import Client


class ServedSkills(StoreSkills):
    def __init__(self, client: "Client", store: str) -> None:
        super().__init__(client, store)
        self.name = store
        self.remote = client.store(store).remote
        self.timeout = client.timeout

    @served("GET", "skills")
    def list(
        self, *, user: str | None = None, all_users: bool = False, timeout: float | None = None
    ) -> builtins.list[Skill]:
        """A user's own skills and the shared ones. With no user, those that have none."""
        return super().list(user=user, all_users=all_users)

    @served("GET", "skills/{name}")
    def show(
        self,
        name: str,
        version: int | None = None,
        *,
        user: str | None = None,
        all_users: bool = False,
        timeout: float | None = None,
    ) -> SkillDetail:
        """Another user's skill is not found."""
        return super().show(name, version, user=user, all_users=all_users)

    @served("GET", "skill-packages/{name}")
    def package(self, name: str, *, user: str | None = None, timeout: float | None = None) -> Package:
        """All the files of a published skill."""
        return super().package(name, user=user)

    _add = served("POST", "skills")(StoreSkills._add)
    _evolve = served("POST", "skills/evolve")(StoreSkills._evolve)
    approve = served("POST", "skills/{name}/approve")(StoreSkills.approve)
    reject = served("POST", "skills/{name}/reject")(StoreSkills.reject)
    rollback = served("POST", "skills/{name}/rollback")(StoreSkills.rollback)
