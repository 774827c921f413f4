"""The block that a host's session starts with: the profile, and the cues of `MEMORY.md` that its user may see.

The file itself lists every user's memories, so the cues are made from the index.
"""

from datetime import UTC, datetime

from afterturn.contracts.memories import Memory
from afterturn.contracts.queries import Query
from afterturn.contracts.results import Item, Profile
from afterturn.contracts.users import Reader
from afterturn.pipeline.recall.context import compose, fitting_entries
from afterturn.pipeline.recall.freshness import reread_changed, scan_if_small
from afterturn.pipeline.recall.later import later_statements
from afterturn.pipeline.recall.profile import standing_entries
from afterturn.pipeline.recall.search import Search
from afterturn.pipeline.recall.written import profile_items
from afterturn.pipeline.store.conflicts import last_said
from afterturn.pipeline.store.cues import CUE_CHARACTERS, cued_memories
from afterturn.pipeline.store.importance import Importance
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.users import left_out_warning

_PROFILE_SHARE = 0.6
"""The most of the budget that the profile takes, apart from pinned memories, so that there is room for cues."""
_WRITTEN_SHARE = 0.25
"""The most of the budget that the sentences written by a model take. They come before the cues."""
_SHORTEST_LINE = 50
"""Characters of a cue with its id and date. It says how many can fit, and so how many are read."""
_ATTEMPTS = 3
"""The memories are chosen again when one of their files has changed."""


def profile_with_cues(store: Store | None, reader: Reader, budget: int) -> Profile:
    if store is None:
        return Profile(context="")
    scan_if_small(store)
    seen, room = store.seen_by(reader), int(budget * _PROFILE_SHARE)
    for _ in range(_ATTEMPTS):
        search = Search(seen, Query(text="", budget=budget))
        standing = standing_entries(search, room, Importance.IDENTITY)
        entries = fitting_entries(standing, budget, room)
        in_profile = {entry.id for entry in entries}
        memories = search.withholding.kept(cued_memories(seen.catalog, budget // _SHORTEST_LINE))
        cues = [_cue(search, memory) for memory in memories if memory.id not in in_profile]
        if not reread_changed(store, [item.id for item in [*entries, *cues]]):
            break
    written, _ = profile_items(seen, reader.user, [*entries, *cues], int(budget * _WRITTEN_SHARE))
    found = [*written, *cues]
    later = later_statements(search, [*entries, *found], 0)
    block = compose(entries, standing.total, found, later, budget, datetime.now(UTC).date(), search.shortened)
    return Profile(
        context=block.text,
        items=[*block.standing, *block.found, *block.later],
        warnings=[*filter(None, [left_out_warning(seen)])],
    )


def _cue(search: Search, memory: Memory) -> Item:
    whole = Item(
        type="memory",
        id=memory.id,
        ref=memory.id,
        text=memory.text,
        score=0,
        user=memory.user,
        shared=memory.shared,
        sources=search.withholding.without_old_wording(memory, search.scope.evidence(memory)[:1]),
        kind=memory.kind,
        **memory.annotations(),
        at=last_said(memory) if memory.sources or memory.valid_from else None,
    )
    return search.shortened(whole, CUE_CHARACTERS)
