"""Where a new observation goes among the memories: onto one that it repeats, or into its topic's timeline.

The outcome depends on when things were said, not on the order in which they arrive. Nothing is deleted: a
memory that no longer holds is closed, and linked to the one that took its place. In doubt both stay.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta

from afterturn.contracts.candidates import WE, Candidate, Statement
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence, Memory
from afterturn.pipeline.ids import digest
from afterturn.pipeline.language.alternatives import displaces, frame_of
from afterturn.pipeline.language.words import content_stems
from afterturn.pipeline.store import topics
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.layout import memory_path, source_path

MOST_SOURCES = 200
"""Past this, a memory keeps its first source and the latest ones."""
TASK_DAYS = 30
"""How long a task with no due date lasts."""
TASK_GRACE_DAYS = 7

_NEVER = datetime(1, 1, 2, tzinfo=UTC)
_IN_TIMELINE = ("active", "superseded")
_KEYED_FROM = "SELECT id FROM memories WHERE key > ?1 AND key < ?1 || char(1114111) AND valid_to IS NULL"


def observed(candidate: Candidate, cited: Sequence[Source]) -> Memory:
    """A validated candidate as a memory that has no place yet."""
    quotes = {citation.message: citation.quote for citation in reversed(candidate.citations)}
    cited = sorted((s for s in cited if s.id in quotes), key=lambda s: s.place) or cited
    sources = [
        Evidence(
            session=source.session,
            message=source.id,
            quote=quotes.get(source.id, ""),
            at=source.at,
            user=source.user,
            agent=source.agent,
            file=f"../../{source_path(source.session)}",
        )
        for source in cited
    ]
    said, day = max(source.at for source in cited), candidate.occurred_on
    # A change told of afterwards counts from the end of its day, after all else that was said that day.
    since = min(said, datetime.combine(day, time(23, 59, 59), said.tzinfo)) if day and day.year > 1 else said
    expires_on = None
    if candidate.kind == "task":
        due = min(day, (said + timedelta(3650)).date()) if day else None
        expires_on = due + timedelta(TASK_GRACE_DAYS) if due else said.date() + timedelta(TASK_DAYS)
    statement = {name: getattr(candidate, name) for name in Statement.model_fields}
    memory = Memory(
        **statement,
        id="",
        key=topics.topic_key(candidate),
        valid_from=since,
        expires_on=expires_on,
        sources=sources,
    )
    return _named(memory)


def place(draft: Draft, new: Memory) -> Memory:
    """Returns the memory that now stands for the observation."""
    if made := draft.get(new.id):
        return made  # From these very words, before. If it was forgotten since, it stays so.
    same_words = [memory for memory in draft.worded(new.text) if _same_occasion(memory, new)]
    for memory in same_words:
        if _cited(new) <= _cited(memory):
            return memory
    new = new.but(learned_at=draft.now)
    for memory in same_words:
        # A twin with the same key has to find its place in time first.
        if memory.status == new.status and not (new.key and new.status == "active" and memory.key == new.key):
            return _confirm(draft, memory, new)
    return draft.put(new) if new.status == "quarantined" else admit(draft, new)


def admit(draft: Draft, new: Memory) -> Memory:
    """Give a trusted memory its place in time, closing what it ends."""
    placed = _into_timeline(draft, new) if new.key else draft.put(new)
    if new.replaces and topics.normal(new.replaces) != topics.normal(new.value):
        for old in draft.valued(new.subject, new.replaces):
            given_up = old.status == "active" and not old.negated and old.kind != "event"
            # "I left Paris" ends living there, and not having been born there.
            if new.negated and topics.normal(old.attribute) != topics.normal(new.attribute):
                continue
            if given_up and _comparable(old, new) and _last_said(old) <= _last_said(new):
                placed = _close(draft, old, placed, _start(new))[1]
    for other in [*_opposed(draft, new), *_alternatives(draft, new)]:
        if placed.status != "active":
            break
        if _last_said(other) <= _last_said(new):
            placed = _close(draft, other, placed, max(_start(new), _start(other)))[1]
        elif _last_said(other) > _last_said(placed):
            placed = _close(draft, placed, other, max(_start(other), _start(placed)))[0]
    return placed


def _opposed(draft: Draft, new: Memory) -> list[Memory]:
    """ "I left Acme" and "I work at Acme" are not on one topic, lest the first end working anywhere else."""
    if not new.key or not (_denies_one(new) if new.negated else new.single):
        return []
    return [
        other
        for other in draft.valued(new.subject, new.value)
        if other.status == "active"
        and ((other.single and not other.negated) if new.negated else _denies_one(other))
        and topics.normal(other.attribute) == topics.normal(new.attribute)
        and _comparable(other, new)
    ]


def _denies_one(memory: Memory) -> bool:
    return memory.negated and topics.normal(memory.replaces) == topics.normal(memory.value)


def _alternatives(draft: Draft, new: Memory) -> list[Memory]:
    """Those that differ from it in one choice, where the later of the two ends the earlier."""
    if not new.key or not (frame := frame_of(new)):
        return []
    subject = topics.normal_name(new.subject)
    starts = tuple(f"{subject}/{topics.normal(attribute)}/" for attribute in frame.attributes)
    held = [row[0] for start in starts for row in draft.catalog.query(_KEYED_FROM, start)]
    drafted = [after.id for _, after in draft.changes() if after and after.key.startswith(starts)]
    others = [
        other
        for other in filter(None, map(draft.get, dict.fromkeys(held + drafted)))
        if (other.status, other.kind) == ("active", new.kind)
        and topics.normal(other.value) != topics.normal(new.value)
        and frame_of(other) == frame
        and _comparable(other, new)
    ]
    if len(others) > 1 and not frame.exclusive:
        return []  # Nothing says which of them has changed.

    def ends(later: Memory, earlier: Memory) -> bool:
        return displaces(frame, later, [cited.quote for cited in later.sources[-1:]], earlier)

    return [m for m in others if (ends(new, m) if _last_said(m) <= _last_said(new) else ends(m, new))]


def _into_timeline(draft: Draft, new: Memory) -> Memory:
    topic = [
        m for m in draft.on_topic(new.key, _start(new)) if m.status != "quarantined" and _comparable(m, new)
    ]
    topic.sort(key=lambda memory: _order(draft, memory))
    moment = _order(draft, new)
    later = [memory for memory in topic if _order(draft, memory) > moment]
    closers = {memory.id for memory in later}
    standing = [
        memory
        for memory in topic
        if memory.id not in closers
        and (memory.status == "active" or (memory.status == "superseded" and _outlasts(memory, new, closers)))
    ]
    if twin := next((memory for memory in standing if _repeats(new, memory)), None):
        return _confirm(draft, twin, new)

    rivals = [_split(draft, rival, new, later) for rival in standing if _contradicts(new, rival)]
    later.sort(key=lambda memory: _order(draft, memory))
    successor = next((memory for memory in later if _contradicts(new, memory)), None)
    agreeing = later[: later.index(successor)] if successor else later
    if twin := next((m for m in agreeing if m.status in _IN_TIMELINE and _repeats(new, m)), None):
        placed = _confirm(draft, twin.but(valid_from=new.valid_from), new)
    elif successor:
        placed = _close(draft, new, successor, _start(successor))[0]
    else:
        placed = draft.put(new)
    for rival in rivals:
        placed = _close(draft, rival, placed, _start(new))[1]
    return placed


def _outlasts(closed: Memory, new: Memory, later: set[str]) -> bool:
    return closed.superseded_by in later or (closed.valid_to or _NEVER) > _start(new)


def _split(draft: Draft, rival: Memory, new: Memory, later: list[Memory]) -> Memory:
    """A rival that was said again after `new` held twice, before it and after. Returns the first time."""
    last = new.sources[-1] if new.sources else None
    moment = (_last_said(new), draft.catalog.arrival(last.session, last.message) if last else 0)
    again = [
        cited
        for cited in rival.sources[1:]
        if cited.at
        and cited.at >= moment[0]
        and (cited.at, draft.catalog.arrival(cited.session, cited.message)) > moment
    ]
    if not again:
        return rival
    second = draft.put(_named(rival.but(sources=again, valid_from=again[0].at, supersedes=[]), rival.id))
    if closer := draft.get(rival.superseded_by or ""):
        draft.put(closer.but(supersedes=[second.id if old == rival.id else old for old in closer.supersedes]))
    later.append(second)
    return rival.but(sources=[cited for cited in rival.sources if cited not in again], superseded_by=None)


def _close(draft: Draft, old: Memory, new: Memory, when: datetime) -> tuple[Memory, Memory]:
    if old.superseded_by not in (None, new.id) and (former := draft.get(old.superseded_by or "")):
        draft.put(former.but(supersedes=[other for other in former.supersedes if other != old.id]))
    new = draft.get(new.id) or new
    closed = old.but(
        status="superseded", valid_to=when, superseded_by=new.id, retired_at=old.retired_at or draft.now
    )
    return draft.put(closed), draft.put(new.but(supersedes=list(dict.fromkeys([*new.supersedes, old.id]))))


def _confirm(draft: Draft, memory: Memory, repeat: Memory) -> Memory:
    held = _cited(memory)
    sources = memory.sources + [
        cited for cited in repeat.sources if (cited.session, cited.message) not in held
    ]
    sources.sort(key=lambda cited: cited.at or _NEVER)
    del sources[1 : 1 - MOST_SOURCES]
    expiries = [day for day in (memory.expires_on, repeat.expires_on) if day]
    return draft.put(
        memory.but(
            sources=sources,
            valid_from=min(_start(memory), _start(repeat)) if memory.valid_from else None,
            expires_on=max(expiries) if memory.expires_on else None,
        )
    )


def _contradicts(one: Memory, other: Memory) -> bool:
    if one.kind == "event" and other.kind == "event" and not one.single:
        return False
    if topics.normal(one.value) == topics.normal(other.value):
        return one.negated != other.negated
    # "It is not MySQL" leaves "It is Postgres" standing.
    return not (one.negated or other.negated)


def _repeats(new: Memory, held: Memory) -> bool:
    """The same stance, and no detail that the held memory lacks."""
    if topics.wording(new.text) == topics.wording(held.text):
        return _same_occasion(held, new)
    if (topics.normal(new.value), new.negated) != (topics.normal(held.value), held.negated):
        return False
    if new.occurred_on not in (None, held.occurred_on) or (
        "event" in (new.kind, held.kind) and not new.single
    ):
        return False
    added = set(content_stems(new.text)) - set(content_stems(f"{held.text} {held.attribute}"))
    return len(added) <= 1 and not any(character.isdigit() for word in added for character in word)


def _same_occasion(one: Memory, other: Memory) -> bool:
    if one.occurred_on != other.occurred_on:
        return False
    # Two people of one name are still two people, and `remember` keeps a speaker's "I".
    speaks_for_self = one.subject != WE and one.label in ("identity", "preference")
    return topics.normal_name(one.subject) == topics.normal_name(other.subject) and (
        not speaks_for_self or not _different_users(one, other)
    )


def _comparable(one: Memory, other: Memory) -> bool:
    """What one user says of themselves or "us", or orders, says nothing about another user."""
    personal = one.subject == WE or one.kind == "instruction" or one.label in ("identity", "preference")
    if personal and _different_users(one, other):
        return topics.wording(one.text) == topics.wording(other.text) and _same_occasion(one, other)
    return True


def _different_users(one: Memory, other: Memory) -> bool:
    ours, theirs = ({cited.user for cited in memory.sources} for memory in (one, other))
    return bool(ours and theirs) and None not in ours | theirs and ours.isdisjoint(theirs)


def _named(memory: Memory, *parted_from: str) -> Memory:
    """Its id follows from its words and first source, so that a replay makes the same one."""
    first = memory.sources[0]
    memory_id = digest(first.session, first.message, memory.text, *parted_from, length=12)
    return memory.but(id=memory_id, path=memory_path(memory.kind, memory.text, memory_id))


def _cited(memory: Memory) -> set[tuple[str, str]]:
    return {(cited.session, cited.message) for cited in memory.sources}


def _start(memory: Memory) -> datetime:
    return memory.valid_from or _NEVER


def _last_said(memory: Memory) -> datetime:
    return max((cited.at for cited in memory.sources if cited.at), default=_start(memory))


def _order(draft: Draft, memory: Memory) -> tuple[datetime, float]:
    if not memory.sources:
        return _start(memory), 0
    # A message that is not indexed yet is part of this very commit, and so the latest.
    arrival = draft.catalog.arrival(memory.sources[0].session, memory.sources[0].message)
    return _start(memory), arrival or float("inf")
