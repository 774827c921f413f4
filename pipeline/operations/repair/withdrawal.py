"""Removing evidence from a memory, and the memory itself once it has none left."""

from collections.abc import Set

from afterturn.contracts.memories import Memory
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.inheritance import inherited_without
from afterturn.pipeline.store.layout import MessageKey, memory_path, message_key
from afterturn.pipeline.store.links import unlink
from afterturn.pipeline.store.retired import REVERTED


def cited(memory: Memory) -> set[MessageKey]:
    return set(map(message_key, memory.sources))


def withdraw(draft: Draft, memory: Memory, messages: Set[MessageKey], *, reject: bool) -> None:
    """With `reject`, an archived memory keeps the claim with those messages, so that no rebuild revives it."""
    kept = [e for e in memory.sources if message_key(e) not in messages]
    taken = [e for e in memory.sources if message_key(e) in messages]
    if memory.reason == REVERTED or (kept and not taken):
        return
    rejected = {"status": "archived", "reason": REVERTED, "decided": True, "retired_at": draft.now}
    if not kept:
        alone = unlink(draft, memory)
        if reject:
            draft.put(alone.but(**rejected))
        else:
            draft.remove(memory.id)
        return
    since = kept[0].at if memory.sources[0] in taken and kept[0].at else memory.valid_from
    draft.put(memory.but(sources=kept, valid_from=since, **inherited_without(draft.catalog, memory, kept)))
    for old in filter(None, map(draft.get, memory.supersedes)):
        if old.superseded_by == memory.id and old.valid_to == memory.valid_from:
            draft.put(old.but(valid_to=since))
    if reject:
        mark = digest(memory.id, sorted(messages), length=12)
        unlinked = memory.but(id=mark, sources=taken, supersedes=[], superseded_by=None, valid_to=None)
        draft.put(unlinked.but(path=memory_path(memory.kind, memory.text, mark), **rejected))
