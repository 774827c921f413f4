"""What the model reads together: an entity's changed memories, and the older ones that are most like them."""

from collections.abc import Iterator

from afterturn.contracts.memories import Memory
from afterturn.pipeline.dream.pointers import pointed_at
from afterturn.pipeline.dream.survey import Survey, users_of
from afterturn.pipeline.language.words import content_stems
from afterturn.pipeline.store.entities import names_of

_CHANGED = 20
_OLDER = 12
_SEARCHED = 400
_LONGEST = 600
_LATEST = "SELECT id FROM memories WHERE subject = ? AND status = 'active' ORDER BY number DESC LIMIT ?"


def clusters(survey: Survey) -> Iterator[list[Memory]]:
    """No memory is in two, and none spans users. What a person settled is in none."""
    groups: dict[tuple[str, frozenset[str | None]], list[Memory]] = {}
    for memory in survey.active(survey.changed):
        if _is_open(survey, memory):
            entity = names_of(survey.catalog, memory.subject)[0]
            groups.setdefault((entity, users_of(memory)), []).append(memory)
    taken = set(survey.changed)
    for (entity, users), changed in groups.items():
        names = names_of(survey.catalog, entity)
        held = [row[0] for name in names for row in survey.catalog.query(_LATEST, name, _SEARCHED)]
        older = [m for m in survey.active([i for i in held if i not in taken]) if users_of(m) == users]
        stems = {memory.id: _stems(memory) for memory in older}
        changed.sort(key=lambda memory: (memory.attribute, memory.text))
        for start in range(0, len(changed), _CHANGED):
            cluster = changed[start : start + _CHANGED]
            said = {stem for memory in cluster for stem in _stems(memory)}
            alike = [m for m in older if m.id not in taken and stems[m.id] & said]
            alike.sort(key=lambda memory: -len(stems[memory.id] & said))
            cluster += [memory for memory in alike[:_OLDER] if _is_open(survey, memory)]
            taken.update(memory.id for memory in cluster)
            if len(cluster) > 1:
                yield cluster


def _stems(memory: Memory) -> set[str]:
    return set(content_stems(memory.text)) - set(content_stems(memory.subject))


def _is_open(survey: Survey, memory: Memory) -> bool:
    if pointed_at(memory):
        return False
    return bool(memory.sources) and len(memory.text) <= _LONGEST and not survey.settled_at(memory)
