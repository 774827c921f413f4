"""The published skills that a request calls for. An unrelated request, or a question of fact, gets none."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from afterturn.contracts.limits import SKILL_BYTES
from afterturn.contracts.results import Item
from afterturn.contracts.skills import Package
from afterturn.pipeline.language.words import words
from afterturn.pipeline.skills.requests import asks_for_work, is_question, is_verb, meaning, topic
from afterturn.pipeline.skills.shelf import published_files
from afterturn.pipeline.skills.skill_file import SKILL_FILE, describe
from afterturn.pipeline.store.store import Store

_MOST = 2
_REQUEST_CHARACTERS = 2000
_RUNNER_UP = 0.7


@dataclass(frozen=True)
class Profile:
    description: str
    name: frozenset[str]
    about: frozenset[str]
    verbs: frozenset[str]


def profile(package: Package) -> Profile:
    description = describe(package)
    # What follows "Do not use" says what it is not for.
    text = f"{package.name} {description.lower().partition('do not use')[0].partition('not for ')[0]}"
    verbs = frozenset(meaning(word) for word in words(text) if is_verb(word))
    return Profile(description, frozenset(topic(package.name)), frozenset(topic(text)), verbs)


def fit(skill: Profile, request: str) -> float:
    """0 unless the request names what the skill does and to what, or is mostly in the skill's words."""
    request = request[:_REQUEST_CHARACTERS]
    asked = topic(request)
    shared = asked & skill.about
    if not shared or is_question(request):
        return 0
    work, acts = asks_for_work(request), shared & skill.verbs
    whole = shared == asked and (len(shared) > 1 or bool(acts & skill.name))
    if not (whole or (work and len(shared) > 1 and (acts or 2 * len(shared) > len(asked)))):
        return 0
    named = shared & skill.name
    return len(shared) + len(named) + 2 * len(named & acts) + len(named) / (len(skill.name) or 1)


def matching_skills(store: Store, query_text: str) -> list[Item]:
    """Best first."""
    items = []
    for name, path in published_files(store.layout).items():
        try:
            if (stat := path.stat()).st_size > SKILL_BYTES:
                continue
            skill = _read(path, (stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size))
        except OSError:
            continue
        if skill.description and (score := fit(skill, query_text)):
            items.append(Item(type="skill", id=name, text=skill.description, score=score))
    items.sort(key=lambda item: -item.score)
    return [item for item in items[:_MOST] if item.score >= _RUNNER_UP * items[0].score]


@lru_cache(maxsize=1024)
def _read(path: Path, _stamp: tuple[int, ...]) -> Profile:
    return profile(Package(name=path.parent.name, files={SKILL_FILE: path.read_bytes()}))
