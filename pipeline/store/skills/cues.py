"""A cue is a memory that points to a skill, in place of the workflow memories that the skill covers."""

from collections.abc import Iterable

from afterturn.contracts.dreams import SET_ASIDE
from afterturn.contracts.memories import Memory
from afterturn.contracts.skills import CUE_ATTRIBUTE, Owner
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.ownership import owner_of
from afterturn.pipeline.store.skills import skill_store
from afterturn.pipeline.store.skills.owners import with_owners
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.supersession import pooled_sources

# Neither names the skill, so an erasure that takes the skill need take only its cue.
COVERED_REASON = f"{SET_ASIDE}covered by a skill"
RETIRED_REASON = f"{SET_ASIDE}its skill covers nothing"


def pointed_at(memory: Memory) -> str | None:
    """The name of the skill that the memory points to, or None if it is not a cue."""
    return memory.value if memory.attribute == CUE_ATTRIBUTE and not memory.subject else None


def restore_covered(draft: Draft, name: str) -> None:
    """Restore all the memories that this skill's cues replaced, and archive the cues."""
    cues = {cue.id for cue in _cues(draft) if pointed_at(cue) == name}
    restore(draft, [memory for memory in covered_memories(draft) if memory.superseded_by in cues])


def drop_foreign_cues(store: Store, draft: Draft) -> None:
    """Delete the cues that name someone else's skill. Archiving is not enough: they could still be read."""
    lineages = {lineage.name: lineage for lineage in skill_store.lineages(store.layout)}
    foreign = set()
    for cue in _cues(draft):
        lineage = lineages.get(pointed_at(cue) or "")
        versions = with_owners(store, lineage).versions if lineage else []
        if versions and not any(version.owner and reaches(version.owner, cue) for version in versions):
            foreign.add(cue.id)
    if foreign:
        restore(draft, [memory for memory in covered_memories(draft) if memory.superseded_by in foreign])
    for cue_id in foreign:
        draft.remove(cue_id)


def restore(draft: Draft, memories: Iterable[Memory]) -> None:
    """Make covered memories active again. A cue that is left with none is archived."""
    for memory in memories:
        draft.put(memory.but(status="active", reason=None, superseded_by=None, retired_at=None))
    covered = covered_memories(draft)
    for cue in _cues(draft):
        if members := [memory for memory in covered if memory.superseded_by == cue.id]:
            draft.put(with_members(cue, members))
        elif cue.status == "active" and not cue.decided:
            draft.put(cue.but(status="archived", reason=RETIRED_REASON, supersedes=[], retired_at=draft.now))
        elif cue.supersedes:
            draft.put(cue.but(supersedes=[]))


def with_members(cue: Memory, members: list[Memory]) -> Memory:
    """The cue with the sources and links of the memories that it replaces."""
    members = sorted(members, key=lambda memory: memory.id)
    return cue.but(
        sources=pooled_sources(members),
        supersedes=[memory.id for memory in members],
        valid_from=min((memory.valid_from for memory in members if memory.valid_from), default=None),
    )


def covered_memories(draft: Draft) -> list[Memory]:
    found = _matching(draft, "status = 'archived' AND json_extract(body, '$.reason') = ?", COVERED_REASON)
    return [memory for memory in found if memory.status == "archived" and memory.reason == COVERED_REASON]


def _cues(draft: Draft) -> list[Memory]:
    found = _matching(draft, "subject = '' AND json_extract(body, '$.attribute') = ?", CUE_ATTRIBUTE)
    return list(filter(pointed_at, found))


def _matching(draft: Draft, where: str, value: str) -> list[Memory]:
    rows = draft.catalog.query(f"SELECT id FROM memories WHERE {where}", value)
    return as_drafted(draft, [row[0] for row in rows])


def as_drafted(draft: Draft, ids: list[str]) -> list[Memory]:
    """The draft's version of these memories, and of all that it has changed, which a query cannot see."""
    changed = [after.id for _, after in draft.changes() if after]
    return list(filter(None, map(draft.get, dict.fromkeys(ids + changed))))


def reaches(owner: Owner, memory: Memory) -> bool:
    """Whether all who see the memory are served a skill of this owner."""
    return owner.shared or owner_of(owner) == owner_of(memory)
