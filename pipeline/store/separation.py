"""Taking apart what joins several owners: in a store from before there were owners, or in a team's store.

Afterwards each memory rests on one owner's words, and each owner's versions form a chain of their own.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from afterturn.contracts.dreams import set_aside
from afterturn.contracts.memories import Memory
from afterturn.contracts.users import Sharing
from afterturn.pipeline.store.conflicts import NEVER, contradicts, start_of
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.dream_files import held_path
from afterturn.pipeline.store.edits import notice_edits
from afterturn.pipeline.store.layout import memory_path
from afterturn.pipeline.store.memory_file import id_from_words
from afterturn.pipeline.store.owner_copies import owner_copies
from afterturn.pipeline.store.ownership import for_changes, owner_of
from afterturn.pipeline.store.sharing import write_sharing
from afterturn.pipeline.store.store import Store, Writer

SEPARATE_STAGE = "separate"


def change_sharing(store: Store, sharing: Sharing) -> None:
    """The users are separated first, so that a crash cannot leave a private store that still joins them."""
    with store.writing() as writer:
        if (store.sharing, sharing) == ("team", "private"):
            commit_separation(store, writer)
        write_sharing(store.layout, sharing)


def commit_separation(store: Store, writer: Writer) -> None:
    notice_edits(store)
    draft = Draft(store.catalog)
    separate_users(draft)
    writer.commit(draft.change_set(SEPARATE_STAGE))
    # A dream that is held for review may merge what is now apart.
    held_path(store.layout).unlink(missing_ok=True)


def separate_users(draft: Draft) -> None:
    """It changes nothing where no memory or link joins two owners."""
    held = {memory.id: memory for memory in draft.catalog.memories()}
    for before, after in draft.changes():
        if after:
            held[after.id] = after
        elif before:
            del held[before.id]
    copies = {memory_id: owner_copies(draft.catalog, memory) for memory_id, memory in held.items()}
    separated = {
        copy.id: _with_own_successor(copy, held, copies) for group in copies.values() for copy in group
    }
    for topic in _changed_topics(separated, held):
        separated |= {memory.id: memory for memory in _in_order(draft, topic, separated)}
    predecessors = defaultdict(list)
    for memory in separated.values():
        predecessors[memory.superseded_by].append(memory.id)
    for memory in separated.values():
        supersedes = _own_predecessors(memory, predecessors[memory.id], held, separated)
        if (memory := memory.but(supersedes=supersedes)) != held.get(memory.id):
            draft.put(memory)


def _with_own_successor(memory: Memory, held: dict[str, Memory], copies: dict[str, list[Memory]]) -> Memory:
    """Follow its chain past the other owners' versions. With no later version of its owner's, it holds again."""
    if memory.superseded_by not in held:
        return memory
    for later in _successors(memory, held):
        own = next((copy for copy in copies[later.id] if _same_owner(copy, memory)), None)
        direct = later.id == memory.superseded_by
        if own and direct and start_of(own) == start_of(later):
            return memory.but(superseded_by=own.id)
        if own and (direct or own.status in ("active", "superseded")):
            ended = memory.valid_to and max(start_of(own), start_of(memory))
            return memory.but(superseded_by=own.id, valid_to=ended)
    alone = memory.but(superseded_by=None, valid_to=None)
    if memory.status == "superseded" or set_aside(memory):
        return alone.but(status="active", retired_at=None, reason=None)
    return alone  # Forgotten or expired since, and it stays so.


def _successors(memory: Memory, held: dict[str, Memory]) -> Iterator[Memory]:
    seen = {memory.id}  # A hand edit can make a chain run in a circle.
    while (later := held.get(memory.superseded_by or "")) and later.id not in seen:
        seen.add(later.id)
        yield (memory := later)


def _changed_topics(separated: dict[str, Memory], held: dict[str, Memory]) -> list[list[Memory]]:
    """One owner's memories on one topic, wherever any of them was split or linked anew."""
    topics = defaultdict(list)
    for memory in separated.values():
        if memory.key and memory.status in ("active", "superseded"):
            topics[owner_of(memory), memory.key].append(memory)
    return [topic for topic in topics.values() if any(memory != held.get(memory.id) for memory in topic)]


def _in_order(draft: Draft, topic: list[Memory], separated: dict[str, Memory]) -> Iterator[Memory]:
    """Each ends where its owner next said otherwise, which need not be where anyone's next statement began."""
    periods = sorted((period for memory in topic for period in _periods(memory, topic)), key=start_of)
    for number, memory in enumerate(periods):
        linked = separated.get(memory.superseded_by or "")
        later = (
            other
            for other in periods[number + 1 :]
            if other.superseded_by != memory.id or start_of(other) > start_of(memory)
        )
        successor = next((other for other in later if contradicts(memory, other)), None)
        backwards = linked and linked.key == memory.key and start_of(linked) < start_of(memory)
        if successor and (not linked or backwards or start_of(successor) < start_of(linked)):
            yield memory.but(
                status="superseded",
                superseded_by=successor.id,
                valid_to=start_of(successor),
                retired_at=memory.retired_at or draft.now,
            )
        elif backwards:
            yield memory.but(status="active", superseded_by=None, valid_to=None, retired_at=None)
        else:
            yield memory


def _periods(memory: Memory, topic: list[Memory]) -> list[Memory]:
    """A memory that its owner contradicted and then said again held twice. The first period keeps the id."""
    rivals = (other for other in topic if contradicts(memory, other))
    denials = sorted(cited.at for rival in rivals for cited in rival.sources if cited.at)
    runs = [
        list(run) for _, run in groupby(memory.sources, lambda cited: bisect_left(denials, cited.at or NEVER))
    ]
    if len(runs) < 2:
        return [memory]
    periods = [memory.but(sources=runs[0])]
    for run in runs[1:]:
        period_id = id_from_words(memory.text, run[0], memory.id)
        path = memory_path(memory.kind, memory.text, period_id)
        periods.append(memory.but(id=period_id, path=path, sources=run, valid_from=run[0].at))
    return periods


def _own_predecessors(
    memory: Memory, pointing_at_it: list[str], held: dict[str, Memory], separated: dict[str, Memory]
) -> list[str]:
    """Links within one owner's memories stay as they were, even broken ones: mending those is a dream's work."""

    def unchanged(old: str) -> bool:
        return old in held and held[old].superseded_by == separated[old].superseded_by

    kept = [
        old
        for old in memory.supersedes
        if memory.id in held and (old not in held or (unchanged(old) and _same_owner(separated[old], memory)))
    ]
    return list(dict.fromkeys([*kept, *(old for old in pointing_at_it if not unchanged(old))]))


def _same_owner(one: Memory, other: Memory) -> bool:
    """Whether one could replace the other in a private store."""
    return owner_of(one) == owner_of(other) or for_changes(one, "private").sees(other)
