"""The memories that matter whatever is asked: "Use pnpm" shares no word with "install the dependencies"."""

from dataclasses import dataclass, field

from afterturn.contracts.memories import Memory
from afterturn.contracts.results import Item
from afterturn.pipeline.recall.search import Search
from afterturn.pipeline.recall.twins import Twins
from afterturn.pipeline.store.conflicts import last_said, start_of
from afterturn.pipeline.store.importance import Importance, importance_of
from afterturn.pipeline.store.queries import standing

_CHARACTERS_PER_ENTRY = 40
"""About the shortest that an entry is. It says how many can fit, and so how many are read."""
_BEARING = 0.4
"""What each unit of term weight in common with the query adds to an entry's importance.

So one rare word in common lifts a preference above the instructions that have none."""
_MOST_BEARING = 1.9
"""No bearing lifts an instruction above a pinned memory."""
_REPEATED = 0.1
_MOST_REPEATS = 4
"""What an entry gains each time that it was said again or confirmed, and up to how many times count."""


@dataclass
class StandingEntries:
    items: list[Item] = field(default_factory=list)
    """The most important first."""
    pinned: set[str] = field(default_factory=set)
    total: int = 0
    """How many there are in all, including those that were not read."""


def standing_entries(search: Search, room: int, least: Importance = Importance.PREFERENCE) -> StandingEntries:
    """Enough of them to fill `room` characters, by how much they matter and how they bear on the query."""
    catalog, postings, limit = search.catalog, search.postings, room // _CHARACTERS_PER_ENTRY + 1
    found = standing.most_important(catalog, least, limit)
    # Pinned memories have the whole budget, and not only the room of the standing part.
    if sum(memory.pinned for memory in found) >= limit:
        found += standing.most_important(
            catalog, Importance.PINNED, search.query.budget // _CHARACTERS_PER_ENTRY
        )
    total = len(found)
    if total >= limit:
        total = standing.count_standing(catalog, least)
        found += standing.standing_among(catalog, least, (hit.number for hit in search.memory_hits))
    outlived = [memory for memory in catalog.active_only_here() if importance_of(memory) >= least]
    memories = {memory.id: memory for memory in [*found, *outlived]}
    twins = Twins()
    kept = [memory for memory in search.withholding.kept(memories.values()) if not twins.has_seen(memory)]

    def score(memory: Memory) -> float:
        bearing = min(_BEARING * postings.weight(postings.terms_in(memory.text)), _MOST_BEARING)
        repeats = min(memory.reinforced + max(len(memory.sources) - 1, 0), _MOST_REPEATS)
        return importance_of(memory) + bearing + _REPEATED * repeats

    scores = {memory.id: score(memory) for memory in kept}
    kept.sort(key=lambda memory: (memory.pinned, scores[memory.id], start_of(memory)), reverse=True)
    return StandingEntries(
        items=[_item(search, memory, scores[memory.id]) for memory in kept],
        pinned={memory.id for memory in kept if memory.pinned},
        total=total + len(outlived) - (len(memories) - len(kept)),
    )


def _item(search: Search, memory: Memory, score: float) -> Item:
    return Item(
        type="memory",
        id=memory.id,
        ref=memory.id,
        text=memory.text,
        score=round(score, 3),
        user=memory.user,
        shared=memory.shared,
        sources=search.withholding.without_old_wording(memory, search.scope.evidence(memory)[:1]),
        kind=memory.kind,
        **memory.annotations(),
        at=last_said(memory) if memory.sources or memory.valid_from else None,
    )
