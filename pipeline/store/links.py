"""Removing a memory from its version chain, so that the version before it is current again."""

from afterturn.contracts.memories import Memory
from afterturn.pipeline.store.draft import Draft


def unlink(draft: Draft, memory: Memory) -> Memory:
    """Link its predecessors to its successor. The caller then archives or removes the memory that is returned."""
    successor = draft.get(memory.superseded_by or "")
    inherited = []
    for old in filter(None, map(draft.get, memory.supersedes)):
        if old.superseded_by != memory.id:
            continue
        if successor:
            draft.put(old.but(superseded_by=successor.id, valid_to=memory.valid_to))
            inherited.append(old.id)
        elif old.status == "superseded" or not old.decided:
            draft.put(
                old.but(status="active", superseded_by=None, valid_to=None, retired_at=None, reason=None)
            )
        else:
            draft.put(old.but(superseded_by=None, valid_to=None))  # Forgotten since, and it stays so.
    if successor:
        kept = [other for other in successor.supersedes if other != memory.id]
        draft.put(successor.but(supersedes=list(dict.fromkeys(kept + inherited))))
    return memory.but(supersedes=[], superseded_by=None, valid_to=None)
