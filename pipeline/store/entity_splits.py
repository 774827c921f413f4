"""Separating entities again when the memory that joined their names ends, or its evidence does."""

from collections.abc import Iterable, Iterator

from afterturn.contracts.dreams import SET_ASIDE, set_aside
from afterturn.contracts.memories import Evidence, Memory
from afterturn.pipeline.reasoning.language.normal_forms import normal_name
from afterturn.pipeline.store import topics
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.entities import AliasPair, is_entity_merge, names_of
from afterturn.pipeline.store.layout import message_key
from afterturn.pipeline.store.queries import entity_candidates
from afterturn.pipeline.store.retired import REVERTED, is_forgotten


def follow_retractions(draft: Draft) -> None:
    """End the merges whose evidence the draft takes back, and separate the entities whose aliases it ends."""
    for before, after in draft.changes():
        if not (before and after):
            continue
        if before.status != "archived" and after.status == "archived" and _is_rejected(after):
            end_merges_resting_on(draft, before)
        elif is_entity_merge(after) and after.status == "active" and len(after.sources) < len(before.sources):
            _end(draft, after)
    split_entities(draft, [before for before, _ in draft.changes() if before])


def _is_rejected(memory: Memory) -> bool:
    """Forgotten or reverted. What merely stopped being true was still rightly said, and remains evidence."""
    return is_forgotten(memory) or memory.reason == REVERTED


def end_merges_resting_on(draft: Draft, forgotten: Memory) -> None:
    """Archive the merges that quote the words behind a forgotten memory."""
    if is_entity_merge(forgotten):
        return  # The conclusion was rejected, not the words that it was drawn from.
    for cited in forgotten.sources:
        for held in filter(is_entity_merge, draft.catalog.citing(*message_key(cited))):
            merge = draft.get(held.id)
            if not merge or merge.status != "active":
                continue
            if any(_overlap(draft, cited, own) for own in merge.sources):
                _end(draft, merge)


def _end(draft: Draft, merge: Memory) -> None:
    """Set aside and not forgotten, so that its other sources can still be recalled."""
    reason = f"{SET_ASIDE}its evidence was taken back"
    draft.put(merge.but(status="archived", reason=reason, retired_at=draft.now))


def split_entities(draft: Draft, earlier: Iterable[Memory]) -> None:
    """Bring back what was replaced only because two names were taken for one entity.

    `earlier` are earlier versions of memories. Only those count whose aliases the draft no longer has.
    """
    giving = [
        memory
        for memory in earlier
        if not all(_is_still_given(draft, memory, pair) for pair in topics.alias_pairs(memory))
    ]
    for memory in giving:
        catalog = draft.changeable_by(memory)
        pairs = {pair for one in giving if catalog.view.sees(one) for pair in topics.alias_pairs(one)}
        lost = {pair for pair in pairs if not _is_still_given(draft, memory, pair)}
        draft.end_aliases(memory, lost)
        joined = names_of(catalog, memory.subject, added=lost)
        main_names = {name: names_of(catalog, name, removed=lost)[0] for name in joined}
        for old_id in entity_candidates.replaced_ids_about(catalog, joined):
            old = draft.get(old_id)
            # A revert may just have made it active, although its own entity has a later version.
            if old and (old.status in ("active", "superseded") or set_aside(old)):
                _relink(draft, old, main_names)


def _is_still_given(draft: Draft, ended: Memory, pair: AliasPair) -> bool:
    held = entity_candidates.giving_alias(draft.changeable_by(ended), *pair)
    return any(pair in topics.alias_pairs(now) for one in held if (now := draft.get(one.id)))


def _relink(draft: Draft, old: Memory, main_names: dict[str, str]) -> None:
    """If another entity's memory replaced it, link it to its own entity's next version, or make it active."""
    own = main_names.get(normal_name(old.subject))

    def is_foreign(memory: Memory) -> bool:
        return main_names.get(normal_name(memory.subject), own) != own

    later = list(_successors(draft, old))
    if not later or not is_foreign(later[0]):
        return
    draft.put(later[0].but(supersedes=[other for other in later[0].supersedes if other != old.id]))
    if successor := next((memory for memory in later if not is_foreign(memory)), None):
        draft.put(
            old.but(
                status="superseded", superseded_by=successor.id, valid_to=successor.valid_from, reason=None
            )
        )
        draft.put(successor.but(supersedes=list(dict.fromkeys([*successor.supersedes, old.id]))))
    else:
        draft.put(old.but(status="active", superseded_by=None, valid_to=None, retired_at=None, reason=None))


def _successors(draft: Draft, memory: Memory) -> Iterator[Memory]:
    """As committed, because `_relink` cuts the chain as it goes. Each comes in its drafted state."""
    for held in draft.catalog.successors(draft.catalog.memory(memory.id) or memory):
        if (later := draft.get(held.id)) and later.status != "archived":
            yield later


def _overlap(draft: Draft, one: Evidence, other: Evidence) -> bool:
    """Whether two quotes share words of one message. If they cannot be placed in it, they may."""
    if message_key(one) != message_key(other):
        return False
    source = draft.catalog.source(*message_key(one))
    first, second = (
        source.content.find(cited.quote) if source and cited.quote else -1 for cited in (one, other)
    )
    return min(first, second) < 0 or (first < second + len(other.quote) and second < first + len(one.quote))
