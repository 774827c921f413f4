"""Listing, learning, adding, approving and rolling back a store's skills."""

import builtins
import os
import warnings
from collections.abc import Callable
from pathlib import Path

from afterturn.contracts.dreams import Occasion
from afterturn.contracts.errors import DeadLettered, InvalidInput, NotFound, UsersLeftOut
from afterturn.contracts.jobs import Stage
from afterturn.contracts.skills import Owner, Package, Skill, SkillDetail, Version
from afterturn.pipeline.ledger import job_queries
from afterturn.pipeline.ledger.internal_jobs import internal_job, request
from afterturn.pipeline.operations import skill_listing
from afterturn.pipeline.operations.local_home import LocalHome
from afterturn.pipeline.operations.status import Watch
from afterturn.pipeline.reasoning.skills.skill_file import saved_bytes
from afterturn.pipeline.stages.evolve import gate
from afterturn.pipeline.stages.evolve.packages import is_skill_name
from afterturn.pipeline.stages.evolve.trials import is_safe_to_keep, try_out
from afterturn.pipeline.store.draft import commit_draft
from afterturn.pipeline.store.ownership import read_reader
from afterturn.pipeline.store.skills import skill_store
from afterturn.pipeline.store.skills.folders import read_package, repaired
from afterturn.pipeline.store.skills.mirror import refresh
from afterturn.pipeline.store.skills.owners import with_owners
from afterturn.pipeline.store.skills.registry import VersionRegistry
from afterturn.pipeline.store.skills.serving import PERSON, named_user, published_folder
from afterturn.pipeline.store.users import left_out_warning

STAGE = "skill"


class StoreSkills:
    def __init__(self, home: LocalHome, store: str) -> None:
        self._home = home
        self._name = store

    def list(self, *, user: str | None = None, all_users: bool = False) -> builtins.list[Skill]:
        """A user's own skills and the shared ones. With no user, those that have none."""
        reader = read_reader(user, all_users)
        if (store := self._home.stores.find(self._name)) is None:
            return []
        seen = store.seen_by(reader)
        if warning := left_out_warning(seen):
            warnings.warn(warning, UsersLeftOut, stacklevel=2)
        return skill_listing.listed(seen)

    def show(
        self, name: str, version: int | None = None, *, user: str | None = None, all_users: bool = False
    ) -> SkillDetail:
        """Another user's skill is not found."""
        reader = read_reader(user, all_users)
        return skill_listing.shown(self._home.stores.existing(self._name).seen_by(reader), name, version)

    def package(self, name: str, *, user: str | None = None) -> Package:
        """All the files of a published skill."""
        seen = self._home.stores.existing(self._name).seen_by(read_reader(user, False))
        if (package := skill_listing.served_package(seen, name)) is None:
            raise NotFound("no skill of that name is published")
        return package

    def evolve(
        self, *, wait: bool = True, user: str | None = None, all_users: bool = False
    ) -> builtins.list[Skill]:
        """Learn now from all that is pending, whatever the gate says, and for every user. Then `list`."""
        read_reader(user, all_users)  # Refused before any work is queued.
        self._evolve(wait=wait)
        return self.list(user=user, all_users=all_users)

    def _evolve(self, *, wait: bool) -> object:
        """Run the evolution. The remote client overrides this with a request, whose answer is ignored."""
        job_id = request_evolution(self._home, self._name)
        if wait:
            wait_for_evolution(self._home, job_id)
            # Publishing a skill queues a dream, which shrinks the memories that the skill covers.
            with Watch(self._home.settings) as watch:
                for dream in job_queries.open_jobs(watch.ledger, self._name, Stage.DREAM):
                    watch.wait_for_job(dream.id, self._home.lease, None)
        return None

    def add(self, folder: str | os.PathLike[str] | Package) -> Skill:
        """Test a person's own skill and publish it. From then on it evolves like any other.

        It is shared, unless its frontmatter names a `user` under `metadata`.
        """
        saved = folder if isinstance(folder, Package) else read_package(Path(folder))
        return self._add(**saved.model_dump(mode="json"))

    def _add(self, name: str, files: dict[str, object]) -> Skill:
        """Takes a package as JSON, because the remote client overrides this with a request."""
        package = repaired(Package.model_validate({"name": name, "files": files}))
        store = self._home.stores.for_writing(self._name)
        # Any other name must not be used in a path. The first trial refuses it.
        published = skill_store.load(store.layout, published_folder(name)) if is_skill_name(name) else None
        version = try_out(self._home.settings, package, published, PERSON, None)
        if not is_safe_to_keep(version.trials):
            raise InvalidInput(f"{package.name}: {version.trials[0].detail}")
        user = named_user(saved_bytes(package))
        version = version.but(owner=Owner(user=user, shared=user is None))

        def add_version(registry: VersionRegistry) -> int | None:
            lineage = with_owners(store, registry.lineage(package.name))
            current = lineage.version(lineage.current)
            if current and package == published and current.owner == version.owner:
                return current.number
            number = registry.record(package, version).number
            if version.reason is None:
                registry.publish(package.name, number)
            return number

        return self._change(package.name, add_version)

    def approve(self, name: str, *, user: str | None = None) -> Skill:
        """Publish the staged version."""
        name = self._name_to_change(name, user)
        return self._change(name, lambda registry: registry.publish(name, _staged(registry, name).number))

    def reject(self, name: str, *, user: str | None = None) -> Skill:
        """Reject the staged version. It is not proposed again unchanged."""
        name = self._name_to_change(name, user)
        refused = {"status": "rejected", "reason": "a person refused it"}
        return self._change(
            name, lambda registry: registry.amend(name, _staged(registry, name).but(**refused))
        )

    def rollback(self, name: str, *, user: str | None = None) -> Skill:
        """Return to its parent version or, if it has none, withdraw it."""
        name = self._name_to_change(name, user)
        return self._change(name, lambda registry: registry.roll_back(name, "a person rolled it back"))

    def _name_to_change(self, name: str, user: str | None) -> str:
        """The skill's stored name. A user may change only a skill whose versions are all their own."""
        store, reader = self._home.stores.existing(self._name), read_reader(user, False)
        if reader.user is None:
            return skill_listing.known_name(store, name)
        name = skill_listing.known_name(store.seen_by(reader), name)
        owners = {version.owner for version in skill_listing.shown(store, name).versions}
        if owners != {Owner(user=reader.user)}:
            raise InvalidInput(f"{name} is not this user's alone; name no user to change it for everyone")
        return name

    def _change(self, name: str, change: Callable[[VersionRegistry], int | None]) -> Skill:
        """Commit the change, update the hosts' copies, and queue a dream to update the skill's cue."""
        store = self._home.stores.for_writing(self._name)
        number = commit_draft(store, lambda draft: change(VersionRegistry(store.layout, draft)), stage=STAGE)
        refresh(str(self._home.settings.home), self._name)
        with Watch(self._home.settings) as watch:
            request(self._home.settings, watch.ledger, internal_job(self._name, Stage.DREAM, Occasion.NOW))
        return Skill.model_validate(dict(skill_listing.shown(store, name, number)))


def request_evolution(home: LocalHome, store: str) -> str:
    """Queue a job that learns skills now, whatever the gate says. Returns the job's id."""
    with Watch(home.settings) as watch:
        return request(home.settings, watch.ledger, internal_job(store, Stage.EVOLVE, gate.NOW))


def wait_for_evolution(home: LocalHome, job_id: str, timeout: float | None = None) -> None:
    with Watch(home.settings) as watch:
        job = watch.wait_for_job(job_id, home.lease, timeout)
    if job and job.state == "dead":
        raise DeadLettered(f"the evolution failed, and left the published skills alone: {job.reason}")


def _staged(registry: VersionRegistry, name: str) -> Version:
    for version in registry.lineage(name).versions:
        if version.status == "staged":
            return version
    raise NotFound(f"no version of {name} waits for approval")
