"""Of two active memories that contradict each other, the earlier is closed. In doubt both stay."""

from datetime import datetime

from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.normal_forms import normal
from afterturn.pipeline.stages.dream.survey import Survey


def close_conflicts(survey: Survey) -> None:
    draft = survey.draft
    for group in survey.topic_groups():
        meanings = [survey.meaning(memory) for memory in survey.active(group)]
        starts = {memory.id: _start(survey, memory) for memory in meanings}
        meanings.sort(key=lambda memory: starts[memory.id])
        for place, earlier in enumerate(meanings):
            rivals = [
                later
                for later in meanings[place + 1 :]
                if survey.may_join(earlier, later) and _contradicts(earlier, later)
            ]
            if not rivals:
                continue
            last = _last_upheld(survey, earlier)
            if not (later := next((rival for rival in rivals if starts[rival.id] > last), None)):
                survey.doubts[earlier.path] = (
                    f"it contradicts {rivals[0].id}, and neither is surely the later"
                )
                continue
            old, new = survey.active([earlier.id, later.id])
            ended = {"valid_to": starts[new.id], "superseded_by": new.id, "retired_at": draft.now}
            draft.put(old.but(status="superseded", **ended))
            draft.put(new.but(supersedes=list(dict.fromkeys([*new.supersedes, old.id]))))


def _contradicts(one: Memory, other: Memory) -> bool:
    if "event" in (one.kind, other.kind):
        return False
    if normal(one.value) == normal(other.value):
        return one.negated != other.negated
    return one.single and other.single and not (one.negated or other.negated)


def _start(survey: Survey, memory: Memory) -> datetime:
    """A file that gives no time counts from when the store first saw it."""
    return memory.valid_from or next((at for _, at in survey.history(memory)), survey.draft.now)


def _last_upheld(survey: Survey, memory: Memory) -> datetime:
    """When it was last said, or a person last stood by it. Only what came after that can end it."""
    times = [_start(survey, memory), *(cited.at for cited in memory.sources)]
    dated_by_hand = memory.origin == "written" and memory.valid_from and not survey.restored(memory)
    if memory.decided or not dated_by_hand:
        times.append(survey.settled_at(memory))
    return max(filter(None, times))
