"""Choose the skill that a procedure goes into. Runs revise only their owner's skills, so users' words never mix."""

from collections.abc import Sequence
from dataclasses import dataclass

from afterturn.contracts.skills import Lineage, Owner, Package, Procedure, Run
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.store.skills import skill_store
from afterturn.pipeline.store.skills.owners import EVERYONE, served_to_reader, with_owners
from afterturn.pipeline.store.skills.serving import PERSON
from afterturn.pipeline.store.skills.writing import covers
from afterturn.pipeline.store.store import Store


@dataclass(frozen=True)
class _KnownSkill:
    lineage: Lineage
    package: Package | None
    """None unless it is published."""
    owner: Owner | None
    """Of the version that is published, or else of the last."""

    @property
    def is_written_by_person(self) -> bool:
        current = self.lineage.version(self.lineage.current)
        return self.package is not None and (current is None or current.author == PERSON)

    @property
    def is_rejected(self) -> bool:
        return self.package is None and all(v.status == "rejected" for v in self.lineage.versions)


class SkillChooser:
    """A snapshot of the store's skills. An `owner` of None is a team, which has all skills in common."""

    def __init__(self, store: Store, runs: Sequence[Run]) -> None:
        lineages = {
            lineage.name: with_owners(store, lineage) for lineage in skill_store.lineages(store.layout)
        }
        published = skill_store.published_names(store.layout)
        self._has_one_user = len({run.user for run in runs}) == 1
        self._skills: dict[str, _KnownSkill] = {}
        for name in sorted({*lineages, *published}):
            lineage = lineages.get(name) or Lineage(name=name, versions=[])
            if name in published:
                found = served_to_reader(store, name, skill_store.published_head(store.layout, name))
                owner = found[1] if found else None
            else:
                owner = lineage.versions[-1].owner if lineage.versions else None
            self._skills[name] = _KnownSkill(lineage, skill_store.load_published(store.layout, name), owner)

    def published_of(self, owner: Owner | None) -> list[Package]:
        return [skill.package for skill in self._owned_by(owner) if skill.package]

    def name_for(self, procedure: Procedure, owner: Owner | None) -> str | None:
        """The owner's skill to revise, else a name that is free. None if a shared skill does the job."""
        if own := _for_job(self._owned_by(owner), procedure):
            return own.lineage.name
        if shared := _for_job(
            [skill for skill in self._owned_by(EVERYONE) if not skill.is_rejected], procedure
        ):
            # Where all runs are one party's, they may add to a person's skill. That version is theirs alone.
            return shared.lineage.name if self._has_one_user and shared.is_written_by_person else None
        name = procedure.name
        if owner and owner.user:
            # A running number would tell a user that someone else has a skill of this name.
            name = f"{name[:52].rstrip('-')}-{digest(owner.user, name, length=6)}"
        names = (name, *(f"{name[:60].rstrip('-')}-{n}" for n in range(2, len(self._skills) + 2)))
        return next(name for name in names if name not in self._skills)

    def _owned_by(self, owner: Owner | None) -> list[_KnownSkill]:
        return [skill for skill in self._skills.values() if owner is None or skill.owner == owner]


def _for_job(skills: list[_KnownSkill], procedure: Procedure) -> _KnownSkill | None:
    """The skill that was learned for this job, or else a published one that covers it."""
    for skill in skills:
        if any(version.job == procedure.job for version in skill.lineage.versions):
            return skill
    return next((skill for skill in skills if skill.package and covers(skill.package, procedure)), None)
