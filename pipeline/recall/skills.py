"""The published skills that a request calls for, among those that its reader may have."""

from functools import lru_cache
from pathlib import Path

from afterturn.contracts.limits import SKILL_BYTES
from afterturn.contracts.results import Item
from afterturn.contracts.skills import Package
from afterturn.pipeline.reasoning.skills.matching import Profile, fit, profile
from afterturn.pipeline.reasoning.skills.skill_file import SKILL_FILE
from afterturn.pipeline.store.skills import skill_store
from afterturn.pipeline.store.skills.serving import published_folder
from afterturn.pipeline.store.store import Store

_MOST = 2
_RUNNER_UP = 0.7


def matching_skills(store: Store, query_text: str) -> list[Item]:
    """Best first."""
    items = []
    for name, path in skill_store.published_files(store.layout).items():
        try:
            if item := _matched(store, name, path, query_text):
                items.append(item)
        except OSError:
            continue
    items.sort(key=lambda item: -item.score)
    return [item for item in items[:_MOST] if item.score >= _RUNNER_UP * items[0].score]


def _matched(store: Store, name: str, path: Path, query_text: str) -> Item | None:
    if (stat := path.stat()).st_size > SKILL_BYTES:
        return None
    skill = _read(path, (stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size))
    if not fit(skill, query_text):
        return None
    # Most recalls fit no skill, and need not wait for the code that mines runs.
    from afterturn.pipeline.store.skills.owners import served_to_reader

    if not (found := served_to_reader(store, name, path.read_bytes())):
        return None
    folder, owner = found
    if folder != published_folder(name):
        skill = profile(skill_store.load(store.layout, folder) or Package(name=name, files={}))
    if not (skill.description and (score := fit(skill, query_text))):
        return None
    return Item(
        type="skill", id=name, text=skill.description, score=score, user=owner.user, shared=owner.shared
    )


@lru_cache(maxsize=1024)
def _read(path: Path, _stamp: tuple[int, ...]) -> Profile:
    return profile(Package(name=path.parent.name, files={SKILL_FILE: path.read_bytes()}))
