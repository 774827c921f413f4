"""Routes that read and curate a store's memories."""

from typing import Annotated

from fastapi import Query

from afterturn.contracts.candidates import Kind
from afterturn.contracts.feedback import FeedbackResult
from afterturn.contracts.http import PAGE_ITEMS, Correction, Page, Question, Remember
from afterturn.contracts.memories import Memory, Status
from afterturn.contracts.results import Explanation, Reading, Recall, Refusal, Summary, Timeline
from afterturn.contracts.users import SessionSummary
from afterturn.pipeline.operations import browsing, explain
from afterturn.pipeline.store.layout import session_key
from afterturn.pipeline.store.users import list_sessions
from afterturn.workers.web.api.access import STORE, TheClient, TheStore, guarded
from afterturn.workers.web.api.binding import open_to_users
from afterturn.workers.web.api.paging import NEWEST, ThePlace
from afterturn.workers.web.api.readers import TheReader, warnings_for

reading, writing, ruling = guarded("read", STORE), guarded("write", STORE), guarded("admin", STORE)
ROUTERS = (reading, writing, ruling)


@reading.post("/recall", openapi_extra=open_to_users("read"))
def recall(question: Question, store: TheStore) -> Recall:
    """What bears on a query, and the block to put in a prompt."""
    return store.recall(question.query, **question.model_dump(exclude={"query"}, exclude_none=True))


@writing.post("/remember", openapi_extra=open_to_users("write"))
def remember(said: Remember, store: TheStore) -> Memory:
    """Store one memory, in these words, at once."""
    return store.remember(said.content, **said.model_dump(exclude={"content"}))


@writing.post("/feedback", openapi_extra=open_to_users("write"))
def feedback(correction: Correction, store: TheStore) -> FeedbackResult:
    """Apply a correction at once."""
    return store.feedback(**correction.model_dump())


@reading.get("/memories", openapi_extra=open_to_users("read"))
def list_memories(
    *,
    client: TheClient,
    store: TheStore,
    reader: TheReader,
    place: ThePlace,
    all: bool = False,
    status: Status | None = None,
    kind: Kind | None = None,
) -> Page[Memory]:
    """Active memories, by id; with `all`, those of every status."""
    if (held := client.stores.find(store.name)) is None:
        return Page(items=[])
    wanted = status or (None if all else "active")
    found = browsing.list_memories(
        held, reader, status=wanted, kind=kind, after=place.after, limit=place.limit + 1
    )
    return place.page(((memory.id, memory) for memory in found), warnings_for(held.seen_by(reader)))


@reading.get("/memories/{id}", openapi_extra=open_to_users("read"))
def get_memory(id: str, client: TheClient, store: TheStore, reader: TheReader) -> Memory:
    return browsing.get_memory(client.stores.existing(store.name), reader, id)


@writing.delete("/memories/{id}", openapi_extra=open_to_users("write"))
def forget(id: str, store: TheStore, user: str | None = None) -> Memory:
    """Archive a memory: with `user`, only one of theirs. `erase` removes it for good."""
    return store.forget(id, user=user)


@reading.get("/memories/{id}/why", openapi_extra=open_to_users("read"))
def why(id: str, store: TheStore, reader: TheReader) -> Explanation:
    """Its evidence, checks and history."""
    return store.why(id, **reader.model_dump())


@reading.get("/memories/{id}/source", openapi_extra=open_to_users("read"))
def source(
    id: str, store: TheStore, reader: TheReader, around: Annotated[int, Query(ge=0, le=100)] = 1
) -> Reading:
    """It in full, with the messages that it came from and `around` on each side."""
    return store.read(id, around=around, **reader.model_dump())


@ruling.post("/memories/{id}/approve")
def approve_memory(id: str, store: TheStore) -> Memory:
    """Let a quarantined instruction take effect."""
    return store.approve(id)


@reading.get("/sessions", openapi_extra=open_to_users("read"))
def sessions(client: TheClient, store: TheStore, reader: TheReader, place: ThePlace) -> Page[SessionSummary]:
    """The most recently active first."""
    if (held := client.stores.find(store.name)) is None:
        return Page(items=[])
    seen = held.seen_by(reader)
    by_place = {_place_of(session): session for session in list_sessions(seen)}
    return place.page_of(by_place, warnings_for(seen))


@reading.get("/summary", openapi_extra=open_to_users("read"))
def summary(store: TheStore, reader: TheReader, session: str | None = None) -> Summary:
    """A digest of the store or of one session, in Markdown."""
    return store.summary(session=session, **reader.model_dump())


@reading.get("/timeline", openapi_extra=open_to_users("read"))
def timeline(store: TheStore, reader: TheReader, entity: str) -> Timeline:
    """What held of an entity, and when."""
    return store.timeline(entity, **reader.model_dump())


@reading.get("/dropped", openapi_extra=open_to_users("read"))
def dropped(
    client: TheClient,
    store: TheStore,
    reader: TheReader,
    limit: Annotated[int, Query(ge=1, le=PAGE_ITEMS)] = 50,
) -> Page[Refusal]:
    """The latest of what validation refused, newest first, as one page."""
    if (held := client.stores.find(store.name)) is None:
        return Page(items=[])
    seen = held.seen_by(reader)
    return Page(items=explain.refusals(seen, limit), warnings=warnings_for(seen))


def _place_of(session: SessionSummary) -> str:
    """Text that sorts the most recently active session first, and so can stand in a cursor."""
    microseconds = round(session.last_at.timestamp() * 1e6)
    return f"{NEWEST - microseconds:020d}-{session_key(session.session, session.user)}"
