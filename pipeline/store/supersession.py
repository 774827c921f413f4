"""Adding a new statement: it confirms a memory that says the same, or takes its place in its topic's timeline.

The outcome depends on when things were said, not on the order in which they arrive. Nothing is deleted: a
memory that no longer holds is closed, and linked to the one that took its place. In doubt both stay.
"""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta

from afterturn.contracts.candidates import Candidate, Statement
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence, Memory
from afterturn.pipeline.reasoning.language.normal_forms import normal
from afterturn.pipeline.store import topics
from afterturn.pipeline.store.conflicts import (
    NEVER,
    alternatives,
    comparable,
    contradicts,
    last_said,
    opposed,
    repeats,
    same_occasion,
    start_of,
)
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.inheritance import derived_from, may_absorb, repeated_in
from afterturn.pipeline.store.layout import MessageKey, memory_path, message_key, source_path
from afterturn.pipeline.store.memory_file import id_from_words
from afterturn.pipeline.store.ownership import for_changes, sole_user, with_sources
from afterturn.pipeline.store.pins import with_pin_of

MOST_SOURCES = 200
"""Past this, a memory keeps its first source and the latest ones."""
TASK_DAYS = 30
"""How long a task with no due date lasts."""
TASK_GRACE_DAYS = 7
"""How long a task lasts after its due date, since late tasks are still open."""

_IN_TIMELINE = ("active", "superseded")


def new_memory(candidate: Candidate, cited: Sequence[Source]) -> Memory:
    """Make a memory from a validated candidate and its cited messages. It is not in any draft yet."""
    quotes = {citation.message: citation.quote for citation in reversed(candidate.citations)}
    cited = sorted((s for s in cited if s.id in quotes), key=lambda s: s.place) or cited
    sources = [
        Evidence(
            session=source.session,
            message=source.id,
            quote=quotes.get(source.id, ""),
            at=source.at,
            user=source.user,
            shared=source.shared,
            unattributed=source.unattributed,
            agent=source.agent,
            expires=source.expires,
            file=f"../../{source_path(source.session)}",
        )
        for source in cited
    ]
    said, day = max(source.at for source in cited), candidate.occurred_on
    # A change told of afterwards counts from the end of its day, after all else that was said that day.
    since = min(said, datetime.combine(day, time(23, 59, 59), said.tzinfo)) if day and day.year > 1 else said
    if candidate.kind == "task":
        expires_on: date | None = task_expiry(said, day or candidate.until)
    else:
        # That something happened stays true after its last day.
        expires_on = None if candidate.kind == "event" else candidate.until
    statement = {name: getattr(candidate, name) for name in Statement.model_fields}
    memory = Memory(
        **statement,
        **derived_from(cited),
        id="",
        user=sole_user(sources),
        shared=all(source.shared for source in cited),
        key=topics.topic_key(candidate),
        valid_from=since,
        expires_on=expires_on,
        sources=sources,
    )
    return _with_id(memory)


def task_expiry(said: datetime, due: date | None) -> date:
    """The last day on which a task is recalled."""
    if due is None:
        return said.date() + timedelta(TASK_DAYS)
    return min(due, (said + timedelta(3650)).date()) + timedelta(TASK_GRACE_DAYS)


def place(draft: Draft, new: Memory) -> Memory:
    """Add a new memory to the draft, or confirm the one that it repeats. Returns the one that now holds it.

    The ids in `new.supersedes` are a request: of those memories, the ones that `new` may end are superseded.
    """
    is_new = draft.get(new.id) is None
    placed = _add_or_confirm(draft, new.but(supersedes=[]))
    if is_new and placed.status in _IN_TIMELINE:
        for old in _named(draft, new):
            if old.id not in (placed.id, placed.superseded_by):
                placed = _supersede(draft, old, placed, max(start_of(new), start_of(old)))[1]
    return placed


def _named(draft: Draft, new: Memory) -> list[Memory]:
    """Of the memories that `new` names, the earlier, active ones that its owner may change."""
    changeable = for_changes(new, draft.sharing)
    return [
        old
        for old in filter(None, map(draft.get, dict.fromkeys(new.supersedes)))
        if old.status == new.status == "active"
        and changeable.sees(old)
        and comparable(old, new)
        and last_said(old) <= last_said(new)
        # An assistant or a tool may report a task as done, but not overrule what a person said.
        and (old.kind == "task" or _is_from_a_person(draft, new) or not _is_from_a_person(draft, old))
    ]


def _is_from_a_person(draft: Draft, memory: Memory) -> bool:
    if memory.decided or memory.origin != "extracted":
        return True
    sources = (draft.catalog.source(*message_key(cited)) for cited in memory.sources)
    # A message that is no longer stored may have been a person's.
    return any(source is None or source.role == "user" for source in sources)


def _add_or_confirm(draft: Draft, new: Memory) -> Memory:
    made = draft.get(new.id)
    if made and new.sources and not _has_user(made, new.sources[0].user):
        # Another user said the same words in a session of the same name, in a message with the same id.
        new = _with_id(new, new.sources[0].user or "")
        made = draft.get(new.id)
    if made:
        return made  # From these very words, before. If it was forgotten since, it stays so.
    for memory in draft.drawn_from(new, new.sources[0]) if new.sources else draft.worded_like(new):
        if same_occasion(memory, new) and _cited(new) <= _cited(memory):
            return memory
    new = new.but(learned_at=draft.now)
    for memory in draft.worded_like(new, new.status):
        # A duplicate with the same key has to find its place in time first.
        is_in_timeline = new.key and new.status == "active" and memory.key == new.key
        if not is_in_timeline and same_occasion(memory, new) and may_absorb(memory, new):
            return _confirm(draft, memory, new)
    return draft.put(new) if new.status == "quarantined" else add_to_timeline(draft, new)


def add_to_timeline(draft: Draft, new: Memory) -> Memory:
    """Put a memory that is not quarantined into its topic's timeline, and supersede what it replaces."""
    placed = _into_timeline(draft, new) if new.key else draft.put(new)
    for old in _given_up(draft, new):
        placed = _supersede(draft, old, placed, start_of(new))[1]
    for other in [*opposed(draft, new), *alternatives(draft, new)]:
        if placed.status != "active":
            break
        if last_said(other) <= last_said(new):
            placed = _supersede(draft, other, placed, max(start_of(new), start_of(other)))[1]
        elif last_said(other) > last_said(placed):
            placed = _supersede(draft, placed, other, max(start_of(other), start_of(placed)))[0]
    return placed


def rivals(draft: Draft, new: Memory) -> list[Memory]:
    """The active memories that cannot hold together with `new`, and that admitting it may supersede."""
    topic = draft.on_topic(new, start_of(new)) if new.key else []
    contradicted = [m for m in topic if m.status == "active" and comparable(m, new) and contradicts(new, m)]
    given_up = [*_given_up(draft, new), *_named(draft, new)]
    return [*contradicted, *given_up, *opposed(draft, new), *alternatives(draft, new)]


def _given_up(draft: Draft, new: Memory) -> list[Memory]:
    """The earlier memories that have the value which `new` says it replaces, and the task that it finishes."""
    # Slow to import, and recall loads this module without needing it.
    from afterturn.pipeline.store.finished_tasks import finished_by

    finished = finished_by(draft, new)
    if not new.replaces or normal(new.replaces) == normal(new.value):
        return finished
    return finished + [
        old
        for old in draft.valued(new, new.replaces)
        if not old.negated
        and old.kind != "event"
        # "I left Paris" ends living there, and not having been born there.
        and (not new.negated or normal(old.attribute) == normal(new.attribute))
        and comparable(old, new)
        and last_said(old) <= last_said(new)
    ]


def _into_timeline(draft: Draft, new: Memory) -> Memory:
    """Insert it between the versions before and after it, which may have arrived in any order."""
    moment = _order(draft, new)
    topic = _comparable_versions(draft.on_topic(new, start_of(new)), new)
    # The messages of one event often share a time, so any number of versions can have ended at it.
    # They play no part if `new` comes after the version that holds now, as it nearly always does.
    if not any(m.status == "active" for m in topic) or any(_order(draft, m) > moment for m in topic):
        topic += _comparable_versions(draft.ended_on_topic(new, start_of(new)), new)
    topic.sort(key=lambda memory: _order(draft, memory))
    later = [memory for memory in topic if _order(draft, memory) > moment]
    later_ids = {memory.id for memory in later}
    standing = [
        memory
        for memory in topic
        if memory.id not in later_ids
        and (
            memory.status == "active" or (memory.status == "superseded" and _outlasts(memory, new, later_ids))
        )
    ]
    if duplicate := next((memory for memory in standing if repeats(new, memory)), None):
        return _confirm(draft, duplicate, new)

    conflicts = [
        _split(draft, conflicting, new, later) for conflicting in standing if contradicts(new, conflicting)
    ]
    later.sort(key=lambda memory: _order(draft, memory))
    successor = next((memory for memory in later if contradicts(new, memory)), None)
    agreeing = later[: later.index(successor)] if successor else later
    if duplicate := next((m for m in agreeing if m.status in _IN_TIMELINE and repeats(new, m)), None):
        placed = _confirm(draft, duplicate.but(valid_from=new.valid_from), new)
    elif successor:
        placed = _supersede(draft, new, successor, start_of(successor))[0]
    else:
        placed = draft.put(new)
    for conflicting in conflicts:
        placed = _supersede(draft, conflicting, placed, start_of(new))[1]
    return placed


def _comparable_versions(versions: list[Memory], new: Memory) -> list[Memory]:
    return [memory for memory in versions if memory.status != "quarantined" and comparable(memory, new)]


def _outlasts(closed: Memory, new: Memory, later: set[str]) -> bool:
    """Whether a superseded memory still held when `new` began."""
    return closed.superseded_by in later or (closed.valid_to or NEVER) > start_of(new)


def _split(draft: Draft, conflicting: Memory, new: Memory, later: list[Memory]) -> Memory:
    """Split a conflicting memory that was said again after `new` into two periods. Returns the earlier."""
    last = new.sources[-1] if new.sources else None
    moment = (last_said(new), draft.catalog.arrival(*message_key(last)) if last else 0)
    again = [
        cited
        for cited in conflicting.sources[1:]
        if cited.at
        and cited.at >= moment[0]
        and (cited.at, draft.catalog.arrival(*message_key(cited))) > moment
    ]
    if not again:
        return conflicting
    second = draft.put(
        _with_id(conflicting.but(sources=again, valid_from=again[0].at, supersedes=[]), conflicting.id)
    )
    if successor := draft.get(conflicting.superseded_by or ""):
        draft.put(
            successor.but(
                supersedes=[second.id if old == conflicting.id else old for old in successor.supersedes]
            )
        )
    later.append(second)
    return conflicting.but(
        sources=[cited for cited in conflicting.sources if cited not in again], superseded_by=None
    )


def _supersede(draft: Draft, old: Memory, new: Memory, when: datetime) -> tuple[Memory, Memory]:
    """Supersede `old` by `new` from `when` on. Returns both as they now are."""
    if old.superseded_by not in (None, new.id) and (former := draft.get(old.superseded_by or "")):
        draft.put(former.but(supersedes=[other for other in former.supersedes if other != old.id]))
    new = draft.get(new.id) or new
    # A pinned task's pin ends with the task: the news that it is done needs no reminder.
    if old.kind != "task" or new.kind == "task":
        new = with_pin_of(old, new)
    closed = old.but(
        status="superseded", valid_to=when, superseded_by=new.id, retired_at=old.retired_at or draft.now
    )
    return draft.put(closed), draft.put(new.but(supersedes=list(dict.fromkeys([*new.supersedes, old.id]))))


def _confirm(draft: Draft, memory: Memory, repeat: Memory) -> Memory:
    """Add a repetition's sources to the memory that it repeats."""
    ids = {cited.message for cited in repeat.sources}
    held = {message_key(cited) for cited in memory.sources if cited.message in ids}
    sources = memory.sources + [cited for cited in repeat.sources if message_key(cited) not in held]
    sources.sort(key=lambda cited: cited.at or NEVER)
    del sources[1 : 1 - MOST_SOURCES]
    return draft.put(
        with_sources(memory, sources).but(
            shared=memory.shared or repeat.shared,
            valid_from=min(start_of(memory), start_of(repeat)) if memory.valid_from else None,
            expires_on=_expiry_after_repeat(memory, repeat),
            **repeated_in([memory, repeat]),
        )
    )


def _expiry_after_repeat(memory: Memory, repeat: Memory) -> date | None:
    if memory.kind == "task":
        return memory.expires_on and max(memory.expires_on, repeat.expires_on or date.min)
    if memory.pinned or repeat.kind == "task":
        return memory.expires_on
    earlier, later = sorted((memory, repeat), key=last_said)
    # Said again after its last day, it evidently still holds.
    has_outlasted = earlier.expires_on and earlier.expires_on < last_said(later).date()
    return later.expires_on or (None if has_outlasted else earlier.expires_on)


def _with_id(memory: Memory, *parted_from: str) -> Memory:
    memory_id = id_from_words(memory.text, memory.sources[0], *parted_from)
    return memory.but(id=memory_id, path=memory_path(memory.kind, memory.text, memory_id))


def _cited(memory: Memory) -> set[MessageKey]:
    return set(map(message_key, memory.sources))


def _has_user(memory: Memory, user: str | None) -> bool:
    return user in ([cited.user for cited in memory.sources] or [memory.user])


def _order(draft: Draft, memory: Memory) -> tuple[datetime, float]:
    """The sort key of a timeline: when it became true, then when its message arrived."""
    if not memory.sources:
        return start_of(memory), 0
    # A message that is not indexed yet is part of this very commit, and so the latest.
    arrival = draft.catalog.arrival(*message_key(memory.sources[0]))
    return start_of(memory), arrival or float("inf")


def pooled_sources(memories: Iterable[Memory]) -> list[Evidence]:
    """Oldest first. Where several cite one message, the last one's quote is kept."""
    cited = {message_key(source): source for memory in memories for source in memory.sources}
    sources = sorted(cited.values(), key=lambda source: source.at.timestamp() if source.at else 0)
    del sources[1 : 1 - MOST_SOURCES]
    return sources
