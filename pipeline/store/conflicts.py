"""How two memories stand to each other: whether one repeats the other, or both cannot hold."""

from datetime import UTC, datetime

from afterturn.contracts.candidates import WE
from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.normal_forms import normal, normal_name
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.store import topics
from afterturn.pipeline.store.draft import Draft

NEVER = datetime(1, 1, 2, tzinfo=UTC)

_MOST_ALIKE = 50
"""Among more that open alike, no alternative is sought: a commit must not grow with its store."""


def opposed(draft: Draft, new: Memory) -> list[Memory]:
    """ "I left Acme" and "I work at Acme" are not on one topic, lest the first end working anywhere else."""
    if not new.key or not (_denies_one(new) if new.negated else new.single):
        return []
    return [
        other
        for other in draft.valued(new, new.value)
        if other.status == "active"
        and ((other.single and not other.negated) if new.negated else _denies_one(other))
        and normal(other.attribute) == normal(new.attribute)
        and comparable(other, new)
    ]


def _denies_one(memory: Memory) -> bool:
    return memory.negated and normal(memory.replaces) == normal(memory.value)


def alternatives(draft: Draft, new: Memory) -> list[Memory]:
    """Those that differ from it in one choice, where the later of the two ends the earlier."""
    # Slow to import, and recall loads this module without needing it.
    from afterturn.pipeline.reasoning.language.alternatives import displaces, frame_of

    if not new.key or not (frame := frame_of(new)):
        return []
    subject = normal_name(new.subject)
    # The "x" keeps an article from being the last word, which `normal` would leave in.
    opening = normal(f"{frame.around.partition('<')[0]} x").removesuffix("x")
    alike = [
        other
        for attribute in frame.attributes
        for other in draft.opening_with(new, f"{subject}/{normal(attribute)}/", opening, _MOST_ALIKE)
    ]
    others = [
        other
        for other in alike
        if (other.status, other.kind) == ("active", new.kind)
        and normal(other.value) != normal(new.value)
        and frame_of(other) == frame
        and comparable(other, new)
    ]
    if len(others) > 1 and not frame.exclusive:
        return []  # Nothing says which of them has changed.

    def ends(later: Memory, earlier: Memory) -> bool:
        return displaces(frame, later, [cited.quote for cited in later.sources[-1:]], earlier)

    return [m for m in others if (ends(new, m) if last_said(m) <= last_said(new) else ends(m, new))]


def contradicts(one: Memory, other: Memory) -> bool:
    if one.kind == "event" and other.kind == "event" and not one.single:
        return False
    if normal(one.value) == normal(other.value):
        return one.negated != other.negated
    # "It is not MySQL" leaves "It is Postgres" standing.
    return not (one.negated or other.negated)


def repeats(new: Memory, held: Memory) -> bool:
    """The same stance, and no detail that the held memory lacks."""
    if topics.wording(new.text) == topics.wording(held.text):
        return same_occasion(held, new)
    if new.shared and not held.shared:
        return False  # Sharing the held memory would give away words that nobody chose to share.
    if (normal(new.value), new.negated) != (normal(held.value), held.negated):
        return False
    if new.occurred_on not in (None, held.occurred_on) or (
        "event" in (new.kind, held.kind) and not new.single
    ):
        return False
    added = set(content_stems(new.text)) - set(content_stems(f"{held.text} {held.attribute}"))
    return len(added) <= 1 and not any(character.isdigit() for word in added for character in word)


def same_occasion(one: Memory, other: Memory) -> bool:
    same_subject = normal_name(one.subject) == normal_name(other.subject)
    return same_subject and one.occurred_on == other.occurred_on and comparable(one, other)


def comparable(one: Memory, other: Memory) -> bool:
    """Even in a team's store, what one user says of themselves says nothing about another of that name."""
    personal = one.subject != WE and one.label in ("identity", "preference")
    return not (personal and one.user and other.user and one.user != other.user)


def start_of(memory: Memory) -> datetime:
    return memory.valid_from or NEVER


def last_said(memory: Memory) -> datetime:
    return max((cited.at for cited in memory.sources if cited.at), default=start_of(memory))
