"""Supersede the earlier of two active memories that contradict each other. If the order is unclear, keep both."""

from datetime import datetime

from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.normal_forms import normal
from afterturn.pipeline.stages.dream.state import DreamState
from afterturn.pipeline.store.pins import with_pin_of


def close_conflicts(state: DreamState) -> None:
    draft = state.draft
    for group in state.topic_groups():
        parsed = [state.reparsed(memory) for memory in state.active(group)]
        starts = {memory.id: _valid_from(state, memory) for memory in parsed}
        parsed.sort(key=lambda memory: starts[memory.id])
        for place, earlier in enumerate(parsed):
            conflicting = [
                later
                for later in parsed[place + 1 :]
                if state.may_compare(earlier, later) and _contradicts(earlier, later)
            ]
            if not conflicting:
                continue
            last = _last_confirmed(state, earlier)
            if not (later := next((other for other in conflicting if starts[other.id] > last), None)):
                state.warnings[earlier.path] = (
                    f"it contradicts {conflicting[0].id}, and neither is surely the later"
                )
                continue
            old, new = state.active([earlier.id, later.id])
            ended = {"valid_to": starts[new.id], "superseded_by": new.id, "retired_at": draft.now}
            draft.put(old.but(status="superseded", **ended))
            new = with_pin_of(old, new)
            draft.put(new.but(supersedes=list(dict.fromkeys([*new.supersedes, old.id]))))


def _contradicts(one: Memory, other: Memory) -> bool:
    if "event" in (one.kind, other.kind):
        return False
    if normal(one.value) == normal(other.value):
        return one.negated != other.negated
    return one.single and other.single and not (one.negated or other.negated)


def _valid_from(state: DreamState, memory: Memory) -> datetime:
    """A memory without a time counts from its first commit."""
    return memory.valid_from or next((at for _, at in state.history(memory)), state.draft.now)


def _last_confirmed(state: DreamState, memory: Memory) -> datetime:
    """When it was last said, or confirmed by a person. Only a later memory can supersede it."""
    times = [_valid_from(state, memory), *(cited.at for cited in memory.sources)]
    dated_by_hand = memory.origin == "written" and memory.valid_from and not state.restored(memory)
    if memory.decided or not dated_by_hand:
        times.append(state.decided_by_person_at(memory))
    return max(filter(None, times))
