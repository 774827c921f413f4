"""Replace workflow memories that a published skill covers with one cue, and restore them when it no longer
does.

A cue names its skill, so it is made only if everyone who sees the memories is also served that skill.
"""

from collections import defaultdict
from dataclasses import dataclass

from afterturn.contracts.memories import Memory
from afterturn.contracts.skills import CUE_ATTRIBUTE, Owner
from afterturn.contracts.users import ALL_USERS
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.reasoning.skills.coverage import Coverage
from afterturn.pipeline.reasoning.skills.skill_file import saved_bytes, text_of
from afterturn.pipeline.stages.dream.state import DreamState, users_of
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.layout import memory_path
from afterturn.pipeline.store.queries import dream_candidates
from afterturn.pipeline.store.skills import skill_store
from afterturn.pipeline.store.skills.cues import (
    COVERED_REASON,
    RETIRED_REASON,
    as_drafted,
    covered_memories,
    pointed_at,
    reaches,
    restore,
    with_members,
)
from afterturn.pipeline.store.skills.owners import served_to_reader
from afterturn.pipeline.store.store import Store


@dataclass(frozen=True)
class _PublishedSkill:
    coverage: Coverage
    owner: Owner

    def covers(self, memory: Memory) -> bool:
        return reaches(self.owner, memory) and self.coverage.covers(memory)


def restore_uncovered(state: DreamState) -> None:
    """Restored memories count as changed, since they may have been repeated or contradicted while archived."""
    draft, skills = state.draft, _published_skills(state.store)

    def stays(memory: Memory) -> bool:
        cue = draft.get(memory.superseded_by or "")
        skill = skills.get(pointed_at(cue) or "") if cue and cue.status == "active" else None
        return skill is not None and skill.covers(memory)

    returning = [memory for memory in covered_memories(draft) if not stays(memory)]
    restore(draft, returning)
    state.changed += [memory.id for memory in returning if memory.id not in state.changed]


def point_at_skills(state: DreamState) -> None:
    draft, skills = state.draft, _published_skills(state.store)
    if not skills:
        return
    groups: dict[tuple[str, str], list[Memory]] = defaultdict(list)
    for memory in as_drafted(draft, dream_candidates.workflow_ids(draft.catalog)):
        procedural = memory.kind == "instruction" or (memory.kind, memory.label) == ("fact", "workflow")
        if not (procedural and memory.status == "active" and memory.sources) or pointed_at(memory):
            continue
        if memory.expires or memory.tags or memory.metadata:
            continue  # A skill does not expire, and no filter finds it.
        name = next((name for name, skill in skills.items() if skill.covers(memory)), None)
        if name and not state.decided_by_person_at(memory):
            # A cue for each set of users, so that it shows nobody's words to anybody else.
            users = sorted(user or "" for user in users_of(memory))
            audience = {"shared": users} if memory.shared else users
            groups[name, digest(CUE_ATTRIBUTE, name, audience, length=12)].append(memory)
    for (name, cue_id), memories in groups.items():
        if not _rejected_by_person(state, cue_id):
            _cover(draft, name, cue_id, memories)


def _rejected_by_person(state: DreamState, cue_id: str) -> bool:
    """Whether a person has forgotten, reverted or deleted the cue."""
    if cue := state.draft.get(cue_id):
        return cue.status != "active" and cue.reason != RETIRED_REASON
    return dream_candidates.was_withdrawn(state.catalog, cue_id)


def _cover(draft: Draft, name: str, cue_id: str, memories: list[Memory]) -> None:
    """Archive the memories, and create or update the cue that replaces them."""
    text = f"The steps for {name.replace('-', ' ')} are in the skill `{name}`."
    kind = "instruction" if any(memory.kind == "instruction" for memory in memories) else "fact"
    cue = draft.get(cue_id) or Memory(
        id=cue_id,
        path=memory_path(kind, text, cue_id),
        text=text,
        kind=kind,
        label="workflow",
        attribute=CUE_ATTRIBUTE,
        value=name,
        learned_at=draft.now,
        user=memories[0].user,
        shared=memories[0].shared,
    )
    for memory in memories:
        draft.put(
            memory.but(status="archived", reason=COVERED_REASON, superseded_by=cue_id, retired_at=draft.now)
        )
    members = [memory for memory in covered_memories(draft) if memory.superseded_by == cue_id]
    draft.put(with_members(cue, members).but(status="active", reason=None, retired_at=None))


def _published_skills(store: Store) -> dict[str, _PublishedSkill]:
    store, found = store.seen_by(ALL_USERS), {}
    for name in skill_store.published_names(store.layout):
        package = skill_store.load_published(store.layout, name)
        if package and (served := served_to_reader(store, name, saved_bytes(package))):
            found[name] = _PublishedSkill(Coverage(text_of(package)), served[1])
    return found
