"""Routes that move whole skills: to the server when one is added, and from it to hosts' folders."""

from typing import Annotated

from fastapi import Depends

from afterturn.contracts.errors import NotFound
from afterturn.contracts.http import SkillBody
from afterturn.contracts.skills import Package, PackageDigests, Skill
from afterturn.pipeline.store import open_stores
from afterturn.pipeline.store.ownership import read_reader
from afterturn.pipeline.store.skills import mirror
from afterturn.pipeline.store.skills.copies import Files
from afterturn.pipeline.store.skills.serving import files_digest
from afterturn.workers.web.api.access import STORE, ClientDep, StoreDep, guarded
from afterturn.workers.web.api.binding import open_to_users

read_routes = guarded("read", STORE)
admin_routes = guarded("admin", STORE)
ROUTERS = (read_routes, admin_routes)


def _served(
    client: ClientDep, store: StoreDep, user: str | None = None, several_users: bool = False
) -> dict[str, Files]:
    reader = read_reader(user, False)
    with open_stores.borrowing():
        client.stores.find(store.name)  # In a cluster, this brings the folder up to date.
        return mirror.served(str(client.settings.home), store.name, reader.user, several_users)


ServedDep = Annotated[dict[str, Files], Depends(_served)]


@read_routes.get("/skill-packages", openapi_extra=open_to_users("read"))
def list_skill_packages(served: ServedDep) -> PackageDigests:
    """The published skills for a host's folder. `several_users` keeps to those that everyone may read."""
    return PackageDigests(digests={name: files_digest(files) for name, files in served.items()})


@read_routes.get("/skill-packages/{name}", openapi_extra=open_to_users("read"))
def get_skill_package(name: str, served: ServedDep) -> Package:
    """All the files of a published skill."""
    if name not in served:
        raise NotFound("no skill of that name is published")
    return Package(name=name, files=served[name])


@admin_routes.post("/skills")
def add_skill(store: StoreDep, package: SkillBody) -> Skill:
    """Test a skill and publish it. Its scripts are checked in the server's sandbox."""
    return store.skills.add(package)
