"""Listing and showing skills for one reader. Other users' skills and versions are treated as nonexistent."""

from dataclasses import dataclass

from afterturn.contracts.changes import Change
from afterturn.contracts.errors import LimitExceeded, NotFound
from afterturn.contracts.skills import Lineage, Package, Skill, SkillDetail, Version
from afterturn.pipeline.reasoning.skills.skill_file import text_of
from afterturn.pipeline.stages.evolve.uses import scores_by_version
from afterturn.pipeline.store.diffs import file_diff
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.skills import skill_store
from afterturn.pipeline.store.skills.owners import (
    UNATTRIBUTED,
    sees,
    served_to_reader,
    sessions_named,
    with_owners,
)
from afterturn.pipeline.store.skills.registry import MERGED, VersionRegistry
from afterturn.pipeline.store.skills.runs import read_runs
from afterturn.pipeline.store.skills.serving import published_folder, version_folder
from afterturn.pipeline.store.store import Store


@dataclass(frozen=True)
class _VisibleLineage:
    lineage: Lineage
    """Only the reader's versions. `current` is the one that they are served."""
    published: int | None
    """The version that stands in `skills/`, which may be someone else's."""

    def folder(self, number: int) -> str:
        name = self.lineage.name
        return published_folder(name) if number == self.published else version_folder(name, number)


def listed(store: Store) -> list[Skill]:
    return [skill for name in _all_names(store) if (skill := _row(store, name))]


def shown(store: Store, name: str, number: int | None = None) -> SkillDetail:
    visible = _visible_lineage(store, known_name(store, name))
    lineage = visible.lineage
    if (version := lineage.version(number) if number else _version_to_show(lineage)) is None:
        raise NotFound(f"{lineage.name} has no such version")
    after, before = (_files(store, visible, n) for n in (version.number, version.parent))
    changes = [
        Change(path=path, before=before.get(path), after=after.get(path))
        for path in sorted({*before, *after})
    ]
    return SkillDetail(
        **dict(_skill(store, visible, version)),
        text=text_of(Package(name=lineage.name, files=after)),
        diff="\n".join(file_diff(change).diff for change in changes if change.before != change.after),
        versions=[_with_own_sessions(store, one) for one in lineage.versions],
        uses=scores_by_version(lineage, read_runs(store)),
    )


def summary(store: Store, name: str) -> Skill:
    """One skill as `listed` gives it."""
    return _row(store, known_name(store, name)) or shown(store, name)


def served_package(store: Store, name: str) -> Package | None:
    """All the files of the published version that the reader is served."""
    visible = _visible_lineage(store, known_name(store, name))
    return (
        skill_store.load(store.layout, visible.folder(visible.lineage.current))
        if visible.lineage.current
        else None
    )


def known_name(store: Store, name: str) -> str:
    """The stored spelling of a typed skill name. Only such names are used in paths, which prevents traversal."""
    for known in _all_names(store):
        if known.lower() == name.strip().lower() and _row(store, known):
            return known
    raise NotFound(f"store {store.name} has no skill of that name; `afterturn skills list` shows them")


def _all_names(store: Store) -> list[str]:
    return sorted(
        {
            *skill_store.published_names(store.layout),
            *(one.name for one in skill_store.lineages(store.layout)),
        }
    )


def _row(store: Store, name: str) -> Skill | None:
    """The skill as a list shows it, or None if the reader may not see it. An oversized one is shown as rejected."""
    try:
        visible = _visible_lineage(store, name)
    except LimitExceeded as error:
        if not (found := served_to_reader(store, name, skill_store.published_head(store.layout, name))):
            return None
        return Skill(
            name=name,
            description="",
            version=0,
            status="rejected",
            path=str(store.layout.root / published_folder(name)),
            reason=str(error),
            user=found[1].user,
            shared=found[1].shared,
        )
    return _skill(store, visible, _version_to_show(visible.lineage)) if visible.lineage.versions else None


def _visible_lineage(store: Store, name: str) -> _VisibleLineage:
    # In a draft that is thrown away, so that a hand edit shows before any commit has taken it in.
    whole = with_owners(store, VersionRegistry(store.layout, Draft(store.catalog)).lineage(name))
    if sees(store, UNATTRIBUTED):  # This reader sees everything.
        return _VisibleLineage(whole, whole.current)
    numbers = {version.number for version in whole.versions if sees(store, version.owner)}
    current = whole.current
    if current is not None and current not in numbers:
        found = served_to_reader(store, name, skill_store.published_head(store.layout, name))
        current = next((n for n in numbers if found and found[0] == version_folder(name, n)), None)
        numbers = numbers if current else set()
    versions = [
        version.but(
            parent=version.parent if version.parent in numbers else None,
            # Both may name a skill that is someone else's.
            merged=[],
            reason=MERGED if (version.reason or "").startswith(MERGED) else version.reason,
        )
        for version in whole.versions
        if version.number in numbers
    ]
    return _VisibleLineage(whole.but(versions=versions, current=current), whole.current)


def _with_own_sessions(store: Store, version: Version) -> Version:
    """Hide other users' session keys, which are hashes against which a guessed name could be checked."""
    if sees(store, UNATTRIBUTED):
        return version
    return version.but(sessions=sorted(sessions_named(store, version.sessions).keys() & version.sessions))


def _version_to_show(lineage: Lineage) -> Version:
    """The published version, else the staged one, else the last that was published, else the newest."""
    if current := lineage.version(lineage.current):
        return current
    staged = [version for version in lineage.versions if version.status == "staged"]
    once = [version for version in lineage.versions if version.published_at]
    return (staged or once or lineage.versions)[-1]


def _files(store: Store, visible: _VisibleLineage, number: int | None) -> dict[str, bytes]:
    package = skill_store.load(store.layout, visible.folder(number)) if number else None
    return package.files if package else {}


def _skill(store: Store, visible: _VisibleLineage, version: Version) -> Skill:
    lineage = visible.lineage
    withdrawn = lineage.current is None and version.status == "published"
    owner = version.owner or UNATTRIBUTED
    return Skill(
        name=lineage.name,
        description=version.description,
        version=version.number,
        status="rolled_back" if withdrawn else version.status,
        path=str(store.layout.root / visible.folder(version.number)),
        reason=version.reason,
        staged=next((v.number for v in lineage.versions if v.status == "staged"), None),
        user=owner.user,
        shared=owner.shared,
    )
