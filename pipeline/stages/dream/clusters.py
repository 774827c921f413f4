"""Group memories for the model: an entity's changed memories, with the most similar older ones."""

from collections.abc import Iterator

from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.stages.dream.state import DreamState
from afterturn.pipeline.store.entities import is_entity_merge
from afterturn.pipeline.store.ownership import UNATTRIBUTED, View, owner_of
from afterturn.pipeline.store.queries import dream_candidates
from afterturn.pipeline.store.skills.cues import pointed_at

# These three count memories, and keep a cluster small enough for one prompt.
_CHANGED_PER_CLUSTER = 20
_OLDER_PER_CLUSTER = 12
_OLDER_SEARCHED = 400
_MAX_TEXT_CHARACTERS = 600
"""A longer memory is left as it is, since it would crowd the prompt."""


def clusters(state: DreamState) -> Iterator[list[Memory]]:
    """No memory is in two clusters, and no cluster spans owners. Memories that a person decided on are left out."""
    groups: dict[tuple[str, str], list[Memory]] = {}
    for memory in state.active(state.changed):
        if _may_rewrite(state, memory):
            owner = owner_of(memory)
            entity = state.draft.names_of(state.catalog.within(View((owner,))), memory.subject)[0]
            groups.setdefault((entity, owner), []).append(memory)
    taken = set(state.changed)
    for (entity, owner), changed in groups.items():
        catalog = state.catalog.within(View((owner,)))
        held = [
            memory_id
            for name in state.draft.names_of(catalog, entity)
            for memory_id in dream_candidates.newest_ids_about(catalog, name, _OLDER_SEARCHED)
        ]
        older = state.active([memory_id for memory_id in held if memory_id not in taken])
        stems = {memory.id: _stems(memory) for memory in older}
        changed.sort(key=lambda memory: (memory.attribute, memory.text))
        for start in range(0, len(changed), _CHANGED_PER_CLUSTER):
            cluster = changed[start : start + _CHANGED_PER_CLUSTER]
            said = {stem for memory in cluster for stem in _stems(memory)}
            alike = [m for m in older if m.id not in taken and stems[m.id] & said]
            alike.sort(key=lambda memory: -len(stems[memory.id] & said))
            cluster += [memory for memory in alike[:_OLDER_PER_CLUSTER] if _may_rewrite(state, memory)]
            taken.update(memory.id for memory in cluster)
            if len(cluster) > 1:
                yield cluster


def _stems(memory: Memory) -> set[str]:
    return set(content_stems(memory.text)) - set(content_stems(memory.subject))


def _may_rewrite(state: DreamState, memory: Memory) -> bool:
    # The model is shown a memory's quotes, so all of them must be its owner's.
    owner = owner_of(memory)
    if (
        pointed_at(memory)
        or is_entity_merge(memory)
        or owner == UNATTRIBUTED
        or any(owner_of(cited) != owner for cited in memory.sources)
    ):
        return False
    # Nor may the words of a quote pass into a memory that outlasts it.
    if any(cited.expires not in (None, memory.expires) for cited in memory.sources):
        return False
    return (
        bool(memory.sources)
        and len(memory.text) <= _MAX_TEXT_CHARACTERS
        and not state.decided_by_person_at(memory)
    )
