"""What must outlast a re-consolidation: what people decided, and what arrived while it ran.

Both are laid over the shadow store in a draft that is never committed there.
"""

from collections.abc import Iterable

from afterturn.contracts.memories import Evidence, Memory
from afterturn.pipeline.operations.repair.withdrawal import REVERTED, cited, withdraw
from afterturn.pipeline.reasoning.language.normal_forms import normal
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.layout import memory_path, message_key
from afterturn.pipeline.store.links import unlink
from afterturn.pipeline.store.memory_file import id_from_words
from afterturn.pipeline.store.queries import rebuilding
from afterturn.pipeline.store.retired import is_forgotten
from afterturn.pipeline.store.supersession import admit, place

_SAME_CLAIM = 0.6
"""The share of the shorter wording that two claims from one message must have in common to be one."""
_UNLINKED: dict[str, object] = {"supersedes": [], "superseded_by": None, "valid_to": None, "retired_at": None}


def overlay(live: Catalog, shadow: Catalog, through: int) -> Draft:
    draft = Draft(shadow)
    decided = {memory.id: memory for memory in rebuilding.memories_decided_by_people(live)}
    for memory in rebuilding.memories_changed_after(live, through):
        if memory.id not in decided:
            _bring_over(draft, memory)
    earlier: dict[str, list[Memory]] = {}
    for former in rebuilding.withdrawn_versions(live):
        earlier.setdefault(former.id, []).append(former)
    for memory in decided.values():
        _uphold(draft, memory, _twins(draft, [memory, *earlier.get(memory.id, ())], decided), decided)
    for memory_id, formers in earlier.items():
        if live.memory(memory_id) is None:  # A person deleted its file.
            for twin in _twins(draft, formers, decided):
                _withdraw_deleted(draft, twin, formers)
    return draft


def _bring_over(draft: Draft, memory: Memory) -> None:
    """The part of a live memory that rests on messages which the shadow has not seen."""
    unseen = [e for e in memory.sources if not draft.catalog.arrival(*message_key(e))]
    if not unseen:
        return
    new = memory.but(
        **_UNLINKED, sources=unseen, status="active" if memory.status == "superseded" else memory.status
    )
    if len(unseen) < len(memory.sources):
        new_id = id_from_words(memory.text, unseen[0])
        new = new.but(id=new_id, path=memory_path(memory.kind, memory.text, new_id), valid_from=unseen[0].at)
    if new.status in ("active", "quarantined"):
        place(draft, new)
    else:
        draft.put(new)


def _twins(draft: Draft, versions: list[Memory], decided: dict[str, Memory]) -> list[Memory]:
    """The shadow's memories that make the same claim from the same messages, in whatever words."""
    found = {
        other.id: None
        for version in versions
        for key in cited(version)
        for other in draft.catalog.citing(*key)
        if other.id == version.id or _same_claim(version, other)
    }
    # One that a person decided on in its own right is no other's twin, unless that other rejects a source.
    mine = versions[0]
    ids = [i for i in [mine.id, *found] if i == mine.id or i not in decided or mine.reason == REVERTED]
    return list(filter(None, map(draft.get, dict.fromkeys(ids))))


def _same_claim(one: Memory, other: Memory) -> bool:
    if one.key and other.key and normal(one.value) == normal(other.value):
        return True
    if one.prompt == other.prompt and one.model == other.model == "builtin":
        return one.text == other.text  # The same rules give the same words.
    subjects = set(content_stems(f"{one.subject} {other.subject} user"))
    ours, theirs = (set(content_stems(memory.text)) - subjects for memory in (one, other))
    return len(ours & theirs) >= _SAME_CLAIM * max(1, min(len(ours), len(theirs)))


def _uphold(draft: Draft, memory: Memory, twins: list[Memory], decided: dict[str, Memory]) -> None:
    if memory.reason == REVERTED:
        for twin in twins:
            withdraw(draft, draft.get(twin.id) or twin, cited(memory), reject=False)
        draft.put(memory)
        return
    if is_forgotten(memory):
        _keep_forgotten(draft, memory, twins)
        return
    # A memory that a person ended stays ended. One that only a later statement ended finds its place anew.
    ended = memory.status != "active" and (memory.status != "superseded" or memory.superseded_by in decided)
    for twin in twins:
        if twin.status == "quarantined":
            draft.remove(twin.id)
    twins = [twin for twin in twins if twin.status != "quarantined"]
    if not twins and not ended:
        twins = [admit(draft, memory.but(**_UNLINKED, status="active"))]
    if not ended:
        memory = memory.but(
            **{name: getattr(twins[-1], name) for name in ("status", "superseded_by", "valid_to")}
        )
    _stand_in(draft, memory, twins, decided)


def _keep_forgotten(draft: Draft, memory: Memory, twins: list[Memory]) -> None:
    """What its twins had replaced holds again, and what was said anew after it was forgotten stays."""
    anew = []
    for twin in filter(None, map(draft.get, [twin.id for twin in twins])):
        draft.remove(unlink(draft, twin).id)
        if later := [one for one in twin.sources if message_key(one) not in cited(memory)]:
            anew.append(_resting_on(twin, later))
    draft.put(memory.but(supersedes=[old for old in memory.supersedes if draft.get(old)]))
    for new in anew:
        place(draft, new)


def _resting_on(memory: Memory, sources: list[Evidence]) -> Memory:
    """The memory that these of its sources alone would have given."""
    new_id = id_from_words(memory.text, sources[0])
    return memory.but(
        **_UNLINKED,
        id=new_id,
        path=memory_path(memory.kind, memory.text, new_id),
        sources=sources,
        valid_from=sources[0].at,
        status="active" if memory.status == "superseded" else memory.status,
    )


def _stand_in(draft: Draft, memory: Memory, twins: list[Memory], decided: dict[str, Memory]) -> None:
    gone = {twin.id for twin in twins} - {memory.id}
    replaced = [old for twin in twins for old in twin.supersedes]
    replaced += [old for old in memory.supersedes if old in decided or _closed_by(draft, old, memory.id)]
    for twin in twins:
        draft.remove(twin.id)
    for other in _all(draft, [*replaced, *(twin.superseded_by for twin in twins)]):
        successor = memory.id if other.superseded_by in gone else other.superseded_by
        supersedes = [memory.id if old in gone else old for old in other.supersedes]
        draft.put(other.but(superseded_by=successor, supersedes=list(dict.fromkeys(supersedes))))
    draft.put(memory.but(supersedes=[old for old in dict.fromkeys(replaced) if old not in gone]))


def _closed_by(draft: Draft, old_id: str, memory_id: str) -> bool:
    return (old := draft.get(old_id)) is not None and old.superseded_by == memory_id


def _withdraw_deleted(draft: Draft, twin: Memory, formers: list[Memory]) -> None:
    messages = set().union(*map(cited, formers))
    if cited(twin) <= messages:
        draft.remove(twin.id)  # Not unlinked: deleting a file never revived what it had replaced.
    else:
        withdraw(draft, twin, messages, reject=False)


def _all(draft: Draft, ids: Iterable[str | None]) -> list[Memory]:
    return [memory for memory_id in dict.fromkeys(ids) if memory_id and (memory := draft.get(memory_id))]
