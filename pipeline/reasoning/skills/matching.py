"""Score how well a skill fits a request. Unrelated requests and factual questions score 0."""

from dataclasses import dataclass

from afterturn.contracts.skills import Package
from afterturn.pipeline.reasoning.language.words import words
from afterturn.pipeline.reasoning.skills.requests import asks_for_work, is_question, is_verb, meaning, topic
from afterturn.pipeline.reasoning.skills.skill_file import describe

_REQUEST_CHARACTERS = 2000
"""Only the start of a request is read. The rest is usually pasted material."""


@dataclass(frozen=True)
class Profile:
    """A skill's description, and the stems of its name, of its whole text and of its verbs."""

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
    """0 unless the request names the skill's action and its object, or consists mostly of the skill's words."""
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
