"""The skill operations with their HTTP routes. `add` has none: it would run a caller's scripts on the server."""

from typing import TYPE_CHECKING

from afterturn.pipeline.client.remote.routes import served
from afterturn.pipeline.operations.skills import StoreSkills

if TYPE_CHECKING:
    from afterturn.pipeline.client.client import Client


class ServedSkills(StoreSkills):
    def __init__(self, client: "Client", store: str) -> None:
        super().__init__(client, store)
        self.name = store
        self.remote = client.store(store).remote

    list = served("GET", "skills")(StoreSkills.list)
    show = served("GET", "skills/{name}")(StoreSkills.show)
    _evolve = served("POST", "skills/evolve")(StoreSkills._evolve)
    approve = served("POST", "skills/{name}/approve")(StoreSkills.approve)
    reject = served("POST", "skills/{name}/reject")(StoreSkills.reject)
    rollback = served("POST", "skills/{name}/rollback")(StoreSkills.rollback)
