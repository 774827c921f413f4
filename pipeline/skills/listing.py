"""A store's skills as people and agents read them."""

from afterturn.contracts.changes import Change
from afterturn.contracts.errors import LimitExceeded, NotFound
from afterturn.contracts.skills import Lineage, Package, Skill, SkillDetail, Version
from afterturn.pipeline.repair.diffs import file_diff
from afterturn.pipeline.skills import shelf
from afterturn.pipeline.skills.book import Book
from afterturn.pipeline.skills.runs import read_runs
from afterturn.pipeline.skills.skill_file import text_of
from afterturn.pipeline.skills.uses import scores_by_version
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.store import Store


def skill_names(store: Store) -> list[str]:
    return sorted({*shelf.published_names(store.layout), *(one.name for one in shelf.lineages(store.layout))})


def listed(store: Store) -> list[Skill]:
    return [skill for name in skill_names(store) if (skill := _row(store, name))]


def shown(store: Store, name: str, number: int | None = None) -> SkillDetail:
    lineage = _lineage(store, known_name(store, name))
    if not lineage.versions or (version := lineage.version(number) if number else _standing(lineage)) is None:
        raise NotFound(f"{lineage.name} has no such version")
    after, before = (_files(store, lineage, n) for n in (version.number, version.parent))
    changes = [
        Change(path=path, before=before.get(path), after=after.get(path))
        for path in sorted({*before, *after})
    ]
    return SkillDetail(
        **dict(_skill(store, lineage, version)),
        text=text_of(Package(name=lineage.name, files=after)),
        diff="\n".join(file_diff(change).diff for change in changes if change.before != change.after),
        versions=lineage.versions,
        uses=scores_by_version(lineage, read_runs(store)),
    )


def known_name(store: Store, name: str) -> str:
    """Only a name that the store has is ever put into a path."""
    if found := next((known for known in skill_names(store) if known.lower() == name.strip().lower()), None):
        return found
    raise NotFound(f"store {store.name} has no skill of that name; `afterturn skills list` shows them")


def _row(store: Store, name: str) -> Skill | None:
    try:
        lineage = _lineage(store, name)
    except LimitExceeded as fault:
        path = str(store.layout.root / shelf.published_folder(name))
        return Skill(name=name, description="", version=0, status="rejected", path=path, reason=str(fault))
    return _skill(store, lineage, _standing(lineage)) if lineage.versions else None


def _lineage(store: Store, name: str) -> Lineage:
    """In a draft that is thrown away, so that a hand edit shows before any commit has taken it in."""
    return Book(store.layout, Draft(store.catalog)).lineage(name)


def _standing(lineage: Lineage) -> Version:
    """With none published: the one that waits, else the one that was withdrawn last, else the last."""
    if current := lineage.version(lineage.current):
        return current
    staged = [version for version in lineage.versions if version.status == "staged"]
    once = [version for version in lineage.versions if version.published_at]
    return (staged or once or lineage.versions)[-1]


def _folder(lineage: Lineage, number: int) -> str:
    current = number == lineage.current
    return shelf.published_folder(lineage.name) if current else shelf.version_folder(lineage.name, number)


def _files(store: Store, lineage: Lineage, number: int | None) -> dict[str, bytes]:
    package = shelf.load(store.layout, _folder(lineage, number)) if number else None
    return package.files if package else {}


def _skill(store: Store, lineage: Lineage, version: Version) -> Skill:
    withdrawn = lineage.current is None and version.status == "published"
    return Skill(
        name=lineage.name,
        description=version.description,
        version=version.number,
        status="rolled_back" if withdrawn else version.status,
        path=str(store.layout.root / _folder(lineage, version.number)),
        reason=version.reason,
        staged=next((v.number for v in lineage.versions if v.status == "staged"), None),
    )
