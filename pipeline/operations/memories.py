"""What a person does to memories directly. Each is one commit, and needs no worker.

The functions that write import the rules when they are called, so that `afterturn list` starts quickly.
"""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import get_args

from afterturn.contracts.candidates import Kind
from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.events import Source
from afterturn.contracts.limits import MEMORY_CHARACTERS
from afterturn.contracts.memories import Memory, Status
from afterturn.contracts.queries import Filter
from afterturn.pipeline.events import fields
from afterturn.pipeline.events.annotations import read_metadata, read_tags
from afterturn.pipeline.events.expiry import parse_expiry
from afterturn.pipeline.home.ids import random_id
from afterturn.pipeline.store.edits import notice_edits_to, notice_edits_without_waiting
from afterturn.pipeline.store.layout import session_key
from afterturn.pipeline.store.lookup import as_id, find_own, find_unexpired
from afterturn.pipeline.store.ownership import NOBODY, owner_of
from afterturn.pipeline.store.pins import pinned
from afterturn.pipeline.store.queries import browsing
from afterturn.pipeline.store.retired import FORGOTTEN, is_forgotten
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.users import in_session


def remember(
    store: Store,
    text: str,
    *,
    kind: Kind | None,
    session: str | None,
    user: str | None,
    shared: bool | None = None,
    pin: bool = False,
    agent: str | None = None,
    tags: object = None,
    metadata: object = None,
    expires: object = None,
    waiting_users: Collection[str] = (),
) -> Memory:
    """Store one memory in the given words. They are also stored as a source, so that it has evidence.

    Unless `shared` says otherwise, it is shared if neither a user nor a user's session is named.
    """
    from afterturn.pipeline.stages.extract.statements import parse_statement
    from afterturn.pipeline.store.draft import Draft, commit_draft
    from afterturn.pipeline.store.schema import load_vocabulary
    from afterturn.pipeline.store.supersession import new_memory, place

    if not isinstance(text, str) or not (text := fields.sanitize_text(text[: 2 * MEMORY_CHARACTERS]).strip()):
        raise InvalidInput("there is no text to remember")
    if len(text) > MEMORY_CHARACTERS:
        raise LimitExceeded(f"the text is past the limit of {MEMORY_CHARACTERS:,} characters; use `ingest`")
    if kind not in (None, *get_args(Kind)):
        raise InvalidInput("kind must be fact, event, instruction or task")
    if shared is not None and not isinstance(shared, bool):
        raise InvalidInput("shared must be true or false")
    if not isinstance(pin, bool):
        raise InvalidInput("pin must be true or false")
    session = fields.parse_name(session, "session")
    source = Source(
        role="user",
        content=text.replace("\r\n", "\n").replace("\r", "\n"),
        id=f"remembered-{random_id()}",
        at=datetime.now().astimezone(),
        session=session or "remembered",
        user=fields.parse_name(user, "user"),
        agent=fields.parse_name(agent, "agent"),
        tags=read_tags(tags),
        metadata=read_metadata(metadata),
        expires=parse_expiry(expires),
    )
    if session:
        source = in_session(store, source, waiting_users)
    if shared is None:
        # A blank user is more likely a variable that was not set than a wish to tell everyone.
        shared = user is None and owner_of(source) == NOBODY
    source = source.but(shared=shared)
    candidate = load_vocabulary(store.layout).conform(parse_statement(store, source))
    memory = new_memory(candidate.but(kind=kind or candidate.kind), [source]).but(
        origin="remembered", decided=True
    )

    def plan(draft: Draft) -> Memory:
        next_place = draft.catalog.next_place(session_key(source.session, source.user))
        draft.sources.append(source.but(place=next_place, aside=True))
        placed = place(draft, memory).but(decided=True)
        return draft.put(pinned(placed) if pin else placed)

    return commit_draft(store, plan, stage="remember")


def forget(store: Store, memory_id: str, user: str | None = None) -> Memory:
    """Archive a memory. With a user, it must be theirs. An empty user name allows only memories without a user."""
    from afterturn.pipeline.stages.feedback.forgetting import forget_in
    from afterturn.pipeline.store.draft import Draft, commit_draft

    def plan(draft: Draft) -> Memory:
        memory = (
            find_unexpired(store, memory_id) if user is None else find_own(store, memory_id, user or None)
        )
        if is_forgotten(memory):
            return memory
        return forget_in(draft, memory, FORGOTTEN)

    notice_edits_to(store, as_id(memory_id))
    return commit_draft(store, plan, stage="forget")


def set_pin(store: Store, memory_id: str, user: str | None = None, *, pin: bool) -> Memory:
    """Pin or unpin an active memory. `user` is as for `forget`."""
    from afterturn.pipeline.store.conflicts import last_said
    from afterturn.pipeline.store.draft import Draft, commit_draft
    from afterturn.pipeline.store.supersession import task_expiry

    stage = "pin" if pin else "unpin"

    def plan(draft: Draft) -> Memory:
        memory = (
            find_unexpired(store, memory_id) if user is None else find_own(store, memory_id, user or None)
        )
        if (status := store.for_display(memory).status) != "active":
            raise InvalidInput(
                f"memory {memory.id} is {status}, and only an active one can be {stage}ned; "
                "`afterturn why` shows its versions"
            )
        if memory.pinned == pin:
            return memory
        draft.summary = f"1 {stage}ned"
        if pin:
            return draft.put(pinned(memory))
        # A task that was written as a file has no sources, and expires only if its file says when.
        if memory.kind == "task" and memory.sources and not memory.expires_on:
            memory = memory.but(expires_on=task_expiry(last_said(memory), memory.occurred_on))
        return draft.put(memory.but(pinned=False))

    notice_edits_to(store, as_id(memory_id))
    return commit_draft(store, plan, stage=stage)


def approve(store: Store, memory_id: str) -> Memory:
    """Activate a quarantined memory."""
    from afterturn.pipeline.store.draft import Draft, commit_draft
    from afterturn.pipeline.store.supersession import add_to_timeline

    def plan(draft: Draft) -> Memory:
        memory = find_unexpired(store, memory_id)
        if memory.status == "active":
            return memory
        if memory.status != "quarantined":
            raise InvalidInput(
                f"memory {memory.id} is {memory.status}, and only a quarantined one can be approved"
            )
        placed = add_to_timeline(
            draft, memory.but(status="active", reason=None, decided=True, learned_at=draft.now)
        )
        if placed.id != memory.id:
            draft.put(memory.but(status="archived", reason=f"approved, and merged into {placed.id}"))
        return placed

    notice_edits_to(store, as_id(memory_id))
    return commit_draft(store, plan, stage="approve")


def listed(store: Store, status: Status | None, only: Filter) -> Iterator[Memory]:
    notice_edits_without_waiting(store)
    found = map(store.for_display, browsing.memories_by_time(store.catalog.matching(only), status))
    return (memory for memory in found if status in (None, memory.status))
