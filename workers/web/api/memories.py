"""Routes that read and curate a store's memories."""

from typing import Annotated

from fastapi import Query
from starlette.concurrency import run_in_threadpool

from afterturn.contracts.candidates import Kind
from afterturn.contracts.feedback import FeedbackResult
from afterturn.contracts.http import PAGE_ITEMS, Correction, Page, PinOrder, Question, Remember, UpdateOrder
from afterturn.contracts.memories import Memory, Status
from afterturn.contracts.results import Explanation, Profile, Reading, Recall, Refusal, Summary, Timeline
from afterturn.contracts.users import SessionSummary
from afterturn.pipeline.operations import browsing, explain
from afterturn.pipeline.store.filters import read_filter
from afterturn.pipeline.store.layout import session_key
from afterturn.pipeline.store.users import list_sessions
from afterturn.workers.web.api.access import STORE, ClientDep, StoreDep, guarded
from afterturn.workers.web.api.binding import open_to_users
from afterturn.workers.web.api.paging import MAX_POSITION, PagingDep
from afterturn.workers.web.api.parameters import json_parameter
from afterturn.workers.web.api.readers import ReaderDep, warnings_for
from afterturn.workers.web.api.threads import store_turn

read_routes, write_routes, admin_routes = (
    guarded("read", STORE),
    guarded("write", STORE),
    guarded("admin", STORE),
)
ROUTERS = (read_routes, write_routes, admin_routes)


@read_routes.post("/recall", openapi_extra=open_to_users("read"))
async def recall(question: Question, store: StoreDep) -> Recall:
    """What bears on a query, and the block to put in a prompt."""
    # Async, because FastAPI sends a plain function's result to a thread a second time, only to check it.
    options = question.model_dump(exclude={"query"}, exclude_none=True)
    async with store_turn(store.name, "read"):
        return await run_in_threadpool(store.recall, question.query, **options)


@read_routes.get("/profile", openapi_extra=open_to_users("read"))
def profile(
    store: StoreDep, reader: ReaderDep, budget: Annotated[int, Query(ge=0)] = 4000, cues: bool = False
) -> Profile:
    """Who a user is and what they want, without a query. `cues` adds their part of `MEMORY.md`."""
    return store.profile(budget=budget, cues=cues, **reader.model_dump())


@write_routes.post("/remember", openapi_extra=open_to_users("write"))
def remember(body: Remember, store: StoreDep) -> Memory:
    """Store one memory, in these words, at once."""
    return store.remember(body.content, **body.model_dump(exclude={"content"}))


@write_routes.post("/feedback", openapi_extra=open_to_users("write"))
def feedback(correction: Correction, store: StoreDep) -> FeedbackResult:
    """Apply a correction at once."""
    return store.feedback(**correction.model_dump())


@read_routes.get("/memories", openapi_extra=open_to_users("read"))
def list_memories(
    *,
    client: ClientDep,
    store: StoreDep,
    reader: ReaderDep,
    paging: PagingDep,
    all: bool = False,
    status: Status | None = None,
    kind: Kind | None = None,
    tags: Annotated[list[str] | None, Query(description="Repeat it for each tag.")] = None,
    metadata: Annotated[str | None, Query(description="A JSON object.")] = None,
    agent: str | None = None,
    session: str | None = None,
) -> Page[Memory]:
    """Active memories, by id; with `all`, those of every status."""
    only = read_filter(tags, json_parameter(metadata, "metadata"), kind, agent, session)
    if (local_store := client.stores.find(store.name)) is None:
        return Page(items=[])
    wanted = status or (None if all else "active")
    found = browsing.list_memories(
        local_store, reader, status=wanted, only=only, after=paging.after, limit=paging.limit + 1
    )
    return paging.page(((memory.id, memory) for memory in found), warnings_for(local_store.seen_by(reader)))


@read_routes.get("/memories/{id}", openapi_extra=open_to_users("read"))
def get_memory(id: str, client: ClientDep, store: StoreDep, reader: ReaderDep) -> Memory:
    return browsing.get_memory(client.stores.existing(store.name), reader, id)


@write_routes.patch("/memories/{id}", openapi_extra=open_to_users("write"))
def update(id: str, order: UpdateOrder, store: StoreDep) -> Memory:
    """Replace the fields that are sent. Null removes the tags, the metadata or the expiry."""
    return store.update(id, **order.model_dump(exclude_unset=True))


@write_routes.delete("/memories/{id}", openapi_extra=open_to_users("write"))
def forget(id: str, store: StoreDep, user: str | None = None) -> Memory:
    """Archive a memory: with `user`, only one of theirs. `erase` removes it for good."""
    return store.forget(id, user=user)


@write_routes.post("/memories/{id}/pin", openapi_extra=open_to_users("write"))
def pin(id: str, store: StoreDep, order: PinOrder | None = None) -> Memory:
    """Keep a memory in every prompt block, whatever the query."""
    return store.pin(id, user=order.user if order else None)


@write_routes.post("/memories/{id}/unpin", openapi_extra=open_to_users("write"))
def unpin(id: str, store: StoreDep, order: PinOrder | None = None) -> Memory:
    """Make a pinned memory an ordinary one again."""
    return store.unpin(id, user=order.user if order else None)


@read_routes.get("/memories/{id}/why", openapi_extra=open_to_users("read"))
def why(id: str, store: StoreDep, reader: ReaderDep) -> Explanation:
    """Its evidence, checks and history."""
    return store.why(id, **reader.model_dump())


@read_routes.get("/memories/{id}/source", openapi_extra=open_to_users("read"))
def source(
    id: str, store: StoreDep, reader: ReaderDep, around: Annotated[int, Query(ge=0, le=100)] = 1
) -> Reading:
    """A memory in full with the messages that it came from, or a message, with `around` on each side."""
    return store.read(id, around=around, **reader.model_dump())


@admin_routes.post("/memories/{id}/approve")
def approve_memory(id: str, store: StoreDep) -> Memory:
    """Let a quarantined instruction take effect."""
    return store.approve(id)


@read_routes.get("/sessions", openapi_extra=open_to_users("read"))
def sessions(
    client: ClientDep, store: StoreDep, reader: ReaderDep, paging: PagingDep
) -> Page[SessionSummary]:
    """The most recently active first."""
    if (local_store := client.stores.find(store.name)) is None:
        return Page(items=[])
    visible = local_store.seen_by(reader)
    by_key = {_sort_key(session): session for session in list_sessions(visible)}
    return paging.page_of(by_key, warnings_for(visible))


@read_routes.get("/summary", openapi_extra=open_to_users("read"))
def summary(store: StoreDep, reader: ReaderDep, session: str | None = None) -> Summary:
    """A digest of the store or of one session, in Markdown."""
    return store.summary(session=session, **reader.model_dump())


@read_routes.get("/timeline", openapi_extra=open_to_users("read"))
def timeline(store: StoreDep, reader: ReaderDep, entity: str) -> Timeline:
    """What held of an entity, and when."""
    return store.timeline(entity, **reader.model_dump())


@read_routes.get("/dropped", openapi_extra=open_to_users("read"))
def dropped(
    client: ClientDep,
    store: StoreDep,
    reader: ReaderDep,
    limit: Annotated[int, Query(ge=1, le=PAGE_ITEMS)] = 50,
) -> Page[Refusal]:
    """The latest of what validation refused, newest first, as one page."""
    if (local_store := client.stores.find(store.name)) is None:
        return Page(items=[])
    visible = local_store.seen_by(reader)
    return Page(items=explain.refusals(visible, limit), warnings=warnings_for(visible))


def _sort_key(session: SessionSummary) -> str:
    """Text that sorts the most recently active session first, and so can stand in a cursor."""
    microseconds = round(session.last_at.timestamp() * 1e6)
    return f"{MAX_POSITION - microseconds:020d}-{session_key(session.session, session.user)}"
