"""Forgets a memory and the others that restate it, in one draft, so that one revert undoes it all."""

from afterturn.contracts.dreams import set_aside
from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.restatements import RestatementMatcher
from afterturn.pipeline.recall.withholding import has_same_user
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.entity_splits import follow_retractions
from afterturn.pipeline.store.links import unlink
from afterturn.pipeline.store.queries.full_text import memories_with_any_word
from afterturn.pipeline.store.retired import DELETED_BY_FEEDBACK
from afterturn.pipeline.store.skills.cues import pointed_at
from afterturn.pipeline.store.supersession import MOST_SOURCES


def forget_in(draft: Draft, memory: Memory, reason: str) -> Memory:
    """Archive the memory and those that say the same and nothing more. What they had replaced is active again."""
    # Rejecting what was quarantined says nothing of what the user did state. Nor does rejecting a skill's
    # cue, which only borrows the words of the memories that it covers.
    is_statement = memory.status != "quarantined" and not pointed_at(memory)
    equivalent = _equivalent_ids(draft, memory) if is_statement else []
    forgotten = _archive(draft, memory, reason)
    # A request to forget is the memory's last source, and says until when its restatements are withheld.
    request = memory.sources[-1:] if reason == DELETED_BY_FEEDBACK else []
    for other in filter(None, map(draft.get, equivalent)):
        _archive(draft, other.but(sources=[*other.sources[: MOST_SOURCES - 1], *request]), reason)
    follow_retractions(draft)
    return draft.get(forgotten.id) or forgotten


def _archive(draft: Draft, memory: Memory, reason: str) -> Memory:
    # What a dream folded into it was never replaced by it, and does not come back.
    folded = [old.id for old in filter(None, map(draft.get, memory.supersedes)) if old.status == "archived"]
    alone = unlink(draft, memory.but(supersedes=[old for old in memory.supersedes if old not in folded]))
    return draft.put(
        alone.but(status="archived", reason=reason, decided=True, retired_at=draft.now, supersedes=folded)
    )


def _equivalent_ids(draft: Draft, memory: Memory) -> list[str]:
    matcher, catalog = RestatementMatcher(memory), draft.changeable_by(memory)
    if not matcher.keys:
        return []
    held = [other.id for other in memories_with_any_word(catalog, matcher.keys)]
    drafted = [after.id for _, after in draft.changes() if after and catalog.view.sees(after)]
    return [
        other.id
        for other in filter(None, map(draft.get, dict.fromkeys(held + drafted)))
        if other.id != memory.id
        and (other.status not in ("archived", "quarantined") or set_aside(other))
        and has_same_user(memory, other.user)
        and matcher.is_equivalent_to(other)
    ]
