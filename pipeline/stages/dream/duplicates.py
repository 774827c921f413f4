"""Merge memories that say the same thing. One survives with all their sources, and the others are archived."""

from itertools import combinations

from afterturn.contracts.dreams import SET_ASIDE
from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.normal_forms import normal, normal_name
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.stages.dream.state import TOPIC_FIELDS, DreamState
from afterturn.pipeline.store import topics
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.inheritance import may_absorb, repeated_in
from afterturn.pipeline.store.ownership import owner_of, with_sources
from afterturn.pipeline.store.pins import with_pin_of
from afterturn.pipeline.store.supersession import pooled_sources


def merge_duplicates(state: DreamState) -> None:
    draft = state.draft
    texts = {
        (owner_of(memory), topics.wording(memory.text)): memory for memory in state.active(state.changed)
    }
    worded = [[twin.id for twin in draft.worded_like(memory)] for memory in texts.values()]
    for group in [*(ids for ids in worded if len(ids) > 1), *state.topic_groups()]:
        ranked = [memory.id for memory in sorted(state.active(group), key=lambda m: _rank(state, m))]
        merged: set[str] = set()
        for pair in combinations(ranked, 2):
            if merged.isdisjoint(pair) and _is_duplicate(state, *(both := state.active(pair))):
                merge(draft, _with_topic(state, *both), both[1])
                merged.add(pair[1])


def merge(draft: Draft, survivor: Memory, duplicate: Memory) -> Memory:
    """Archive the duplicate, and give its sources and links to the survivor. Returns the survivor."""
    for old in filter(None, map(draft.get, duplicate.supersedes)):
        if old.superseded_by == duplicate.id:
            draft.put(old.but(superseded_by=survivor.id))
    draft.put(
        duplicate.but(
            status="archived",
            reason=f"{SET_ASIDE}merged",
            superseded_by=survivor.id,
            supersedes=[],
            retired_at=draft.now,
        )
    )
    survivor = with_pin_of(duplicate, survivor)
    pair = (survivor, duplicate)
    # A shared memory gains no words that were not shared.
    pooled = pair if duplicate.shared or not survivor.shared else (survivor,)
    lists = {
        name: list(dict.fromkeys(item for memory in pooled for item in getattr(memory, name)))
        for name in ("terms", "entities", "aliases")
    }
    return draft.put(
        with_sources(survivor, pooled_sources([duplicate, survivor])).but(
            **lists,
            **repeated_in(pair),
            supersedes=list(dict.fromkeys([*survivor.supersedes, *duplicate.supersedes, duplicate.id])),
            valid_from=min((m.valid_from for m in pair if m.valid_from), default=None),
            learned_at=min((m.learned_at for m in pair if m.learned_at), default=None),
            expires_on=survivor.expires_on and max(m.expires_on for m in pair if m.expires_on),
            reinforced=survivor.reinforced + duplicate.reinforced,
        )
    )


def _with_topic(state: DreamState, survivor: Memory, duplicate: Memory) -> Memory:
    """Give the survivor the duplicate's topic key if it has none, so that a later change still supersedes it."""
    if survivor.key or not duplicate.key:
        return survivor
    reparsed = state.reparsed(duplicate)
    return survivor.but(**{name: getattr(reparsed, name) for name in (*TOPIC_FIELDS, "key")})


def _rank(state: DreamState, memory: Memory) -> tuple[bool, bool, bool, int, float]:
    """Sort key for the survivor: pinned, in a person's wording, with a topic key, the longest, the oldest."""
    since = memory.valid_from.timestamp() if memory.valid_from else 0
    undecided = state.decided_by_person_at(memory) is None
    return not memory.pinned, undecided, not memory.key, -len(content_stems(memory.text)), since


def _is_duplicate(state: DreamState, survivor: Memory, duplicate: Memory) -> bool:
    if not state.may_compare(survivor, duplicate) or survivor.occurred_on != duplicate.occurred_on:
        return False
    if not may_absorb(survivor, duplicate):
        return False
    if duplicate.shared and not survivor.shared:
        return False  # The users would lose it.
    if survivor.kind != duplicate.kind and "written" not in (survivor.origin, duplicate.origin):
        return False
    one, other = state.reparsed(survivor), state.reparsed(duplicate)
    if topics.wording(one.text) == topics.wording(other.text):
        subjects = {normal_name(m.subject) for m in (survivor, duplicate) if m.subject}
        return len(subjects) <= 1 and not state.restored(duplicate)
    if (
        "event" in (one.kind, other.kind)
        or not (one.key and other.key)
        or state.decided_by_person_at(duplicate)
    ):
        return False
    if (normal(one.value), one.negated) != (normal(other.value), other.negated):
        return False
    frame = set(content_stems(f"{one.subject} {other.subject} {one.attribute}"))
    return set(content_stems(other.text)) - frame <= set(content_stems(one.text))
