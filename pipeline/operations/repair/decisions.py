"""Carrying people's decisions, and memories that arrived meanwhile, over into a re-consolidation's result.

Both are applied to the shadow store in a draft that is never committed there.
"""

from collections.abc import Iterable

from afterturn.contracts.memories import Evidence, Memory
from afterturn.pipeline.operations.repair.withdrawal import cited, withdraw
from afterturn.pipeline.reasoning.language.normal_forms import normal
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.dropped_sources import memories_with_dropped_sources
from afterturn.pipeline.store.layout import memory_path, message_key
from afterturn.pipeline.store.links import unlink
from afterturn.pipeline.store.memory_file import id_from_words
from afterturn.pipeline.store.queries import rebuilding
from afterturn.pipeline.store.retired import REVERTED, is_forgotten
from afterturn.pipeline.store.supersession import add_to_timeline, place

_SAME_CLAIM = 0.6
"""The share of the shorter wording that two claims from one message must have in common to be one."""
_UNLINKED: dict[str, object] = {"supersedes": [], "superseded_by": None, "valid_to": None, "retired_at": None}


def overlay(live: Catalog, shadow: Catalog, through: int) -> Draft:
    """The shadow store with the live store's decisions applied. It has replayed commits up to `through`."""
    draft = Draft(shadow)
    # What cannot be extracted again, since retention has dropped its messages, stands as a decision does.
    standing = (*memories_with_dropped_sources(live), *rebuilding.memories_decided_by_people(live))
    decided = {memory.id: memory for memory in standing}
    for memory in rebuilding.memories_changed_after(live, through):
        if memory.id not in decided:
            _carry_over(draft, memory)
    earlier: dict[str, list[Memory]] = {}
    for old_version in rebuilding.withdrawn_versions(live):
        earlier.setdefault(old_version.id, []).append(old_version)
    for memory in decided.values():
        _apply_decision(
            draft, memory, _equivalents(draft, [memory, *earlier.get(memory.id, ())], decided), decided
        )
    for memory_id, old_versions in earlier.items():
        if live.memory(memory_id) is None:  # A person deleted its file.
            for equivalent in _equivalents(draft, old_versions, decided):
                _withdraw_deleted(draft, equivalent, old_versions)
    return draft


def _carry_over(draft: Draft, memory: Memory) -> None:
    """Add the part of a live memory that is based on messages which the shadow has not replayed."""
    unseen = [e for e in memory.sources if not draft.catalog.arrival(*message_key(e))]
    if not unseen:
        return
    new = _with_only(memory, unseen)
    if len(unseen) == len(memory.sources):
        new = new.but(id=memory.id, path=memory.path, valid_from=memory.valid_from)
    if new.status in ("active", "quarantined"):
        place(draft, new)
    else:
        draft.put(new)


def _equivalents(draft: Draft, versions: list[Memory], decided: dict[str, Memory]) -> list[Memory]:
    """The shadow's memories that make the same claim from the same messages, in whatever words."""
    found = {
        other.id: None
        for version in versions
        for key in cited(version)
        for other in draft.catalog.citing(*key)
        if other.id == version.id or _same_claim(version, other)
    }
    # A memory with a decision of its own is left alone, unless this one records a revert of its source.
    mine = versions[0]
    ids = [i for i in [mine.id, *found] if i == mine.id or i not in decided or mine.reason == REVERTED]
    return _get_all(draft, ids)


def _same_claim(one: Memory, other: Memory) -> bool:
    if one.key and other.key and normal(one.value) == normal(other.value):
        return True
    if one.prompt == other.prompt and one.model == other.model == "builtin":
        return one.text == other.text  # The same rules give the same words.
    subjects = set(content_stems(f"{one.subject} {other.subject} user"))
    ours, theirs = (set(content_stems(memory.text)) - subjects for memory in (one, other))
    return len(ours & theirs) >= _SAME_CLAIM * max(1, min(len(ours), len(theirs)))


def _apply_decision(
    draft: Draft, memory: Memory, equivalents: list[Memory], decided: dict[str, Memory]
) -> None:
    """Make the rebuilt memories agree with one that a person wrote, edited, forgot or reverted."""
    if memory.reason == REVERTED:
        for equivalent in equivalents:
            withdraw(draft, draft.get(equivalent.id) or equivalent, cited(memory), reject=False)
        draft.put(memory)
        return
    if is_forgotten(memory):
        _keep_forgotten(draft, memory, equivalents)
        return
    # A memory that a person ended stays ended. One that a later statement superseded is placed again.
    ended = memory.status != "active" and (memory.status != "superseded" or memory.superseded_by in decided)
    for equivalent in equivalents:
        if equivalent.status == "quarantined":
            draft.remove(equivalent.id)
    equivalents = [equivalent for equivalent in equivalents if equivalent.status != "quarantined"]
    if not equivalents and not ended:
        equivalents = [add_to_timeline(draft, memory.but(**_UNLINKED, status="active"))]
    if not ended:
        memory = memory.but(
            **{name: getattr(equivalents[-1], name) for name in ("status", "superseded_by", "valid_to")}
        )
    _replace_equivalents(draft, memory, equivalents, decided)


def _keep_forgotten(draft: Draft, memory: Memory, equivalents: list[Memory]) -> None:
    """Remove the rebuilt copies of a forgotten memory, but keep what was said again after it was forgotten."""
    restated = []
    for equivalent in filter(None, map(draft.get, [one.id for one in equivalents])):
        draft.remove(unlink(draft, equivalent).id)
        if later := [one for one in equivalent.sources if message_key(one) not in cited(memory)]:
            restated.append(_with_only(equivalent, later))
    draft.put(memory.but(supersedes=[old for old in memory.supersedes if draft.get(old)]))
    for new in restated:
        place(draft, new)


def _with_only(memory: Memory, sources: list[Evidence]) -> Memory:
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


def _replace_equivalents(
    draft: Draft, memory: Memory, equivalents: list[Memory], decided: dict[str, Memory]
) -> None:
    """Put the memory in place of its rebuilt copies, and take over their supersession links."""
    gone = {equivalent.id for equivalent in equivalents} - {memory.id}
    replaced = [old for equivalent in equivalents for old in equivalent.supersedes]
    replaced += [old for old in memory.supersedes if old in decided or _superseded_by(draft, old, memory.id)]
    for equivalent in equivalents:
        draft.remove(equivalent.id)
    for other in _get_all(draft, [*replaced, *(equivalent.superseded_by for equivalent in equivalents)]):
        successor = memory.id if other.superseded_by in gone else other.superseded_by
        supersedes = [memory.id if old in gone else old for old in other.supersedes]
        draft.put(other.but(superseded_by=successor, supersedes=list(dict.fromkeys(supersedes))))
    draft.put(memory.but(supersedes=[old for old in dict.fromkeys(replaced) if old not in gone]))


def _superseded_by(draft: Draft, old_id: str, memory_id: str) -> bool:
    return (old := draft.get(old_id)) is not None and old.superseded_by == memory_id


def _withdraw_deleted(draft: Draft, equivalent: Memory, old_versions: list[Memory]) -> None:
    messages = set().union(*map(cited, old_versions))
    if cited(equivalent) <= messages:
        draft.remove(equivalent.id)  # Not unlinked: deleting a file never revived what it had replaced.
    else:
        withdraw(draft, equivalent, messages, reject=False)


def _get_all(draft: Draft, ids: Iterable[str | None]) -> list[Memory]:
    return [memory for memory_id in dict.fromkeys(ids) if memory_id and (memory := draft.get(memory_id))]
