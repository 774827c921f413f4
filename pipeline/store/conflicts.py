"""Comparing two memories: whether one repeats the other, or the two conflict."""

from datetime import UTC, datetime

from afterturn.contracts.candidates import WE
from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.normal_forms import normal, normal_name
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.store import topics
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.inheritance import may_absorb

NEVER = datetime(1, 1, 2, tzinfo=UTC)
"""Stands for a missing time. It is the second day, so that no change of time zone can overflow it."""

_MOST_ALIKE = 50
"""With more memories than this that start alike, none is compared, so that a commit stays fast in a large store."""


def opposed(draft: Draft, new: Memory) -> list[Memory]:
    """The active memories that `new` denies, or that deny it.

    "I left Acme" and "I work at Acme" have different topic keys, or the first would also end working anywhere
    else. So they are matched here, by their value.
    """
    if not new.key or not (_denies_one(new) if new.negated else new.single):
        return []
    return [
        other
        for other in draft.valued(new, new.value)
        if ((other.single and not other.negated) if new.negated else _denies_one(other))
        and normal(other.attribute) == normal(new.attribute)
        and comparable(other, new)
    ]


def _denies_one(memory: Memory) -> bool:
    return memory.negated and normal(memory.replaces) == normal(memory.value)


def alternatives(draft: Draft, new: Memory) -> list[Memory]:
    """The memories that differ from `new` in one choice, such as a version or a day. The later one wins."""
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
    """Whether two memories on one topic cannot both hold."""
    if one.kind == "event" and other.kind == "event" and not one.single:
        return False
    if normal(one.value) == normal(other.value):
        return one.negated != other.negated
    # "It is not MySQL" leaves "It is Postgres" standing.
    return not (one.negated or other.negated)


def repeats(new: Memory, held: Memory) -> bool:
    """Whether `new` says what `held` says, and adds no detail to it."""
    if not may_absorb(held, new):
        return False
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
    """Whether two memories with the same words are also about the same subject and day."""
    same_subject = normal_name(one.subject) == normal_name(other.subject)
    return same_subject and one.occurred_on == other.occurred_on and comparable(one, other)


def comparable(one: Memory, other: Memory) -> bool:
    """Even in a team's store, what one user says of themselves says nothing about another of that name."""
    personal = one.subject != WE and one.label in ("identity", "preference")
    return not (personal and one.user and other.user and one.user != other.user)


def start_of(memory: Memory) -> datetime:
    """When it became true. A memory with no time sorts before all others."""
    return memory.valid_from or NEVER


def last_said(memory: Memory) -> datetime:
    """The time of its latest source."""
    return max((cited.at for cited in memory.sources if cited.at), default=start_of(memory))
