"""Routes that read and curate a store's memories."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import Query

from afterturn.contracts.candidates import Kind
from afterturn.contracts.feedback import FeedbackResult
from afterturn.contracts.http import PAGE_ITEMS, Correction, Page, Question, Remember, Session
from afterturn.contracts.memories import Memory, Status
from afterturn.contracts.results import Explanation, Reading, Recall, Refusal, Summary, Timeline
from afterturn.pipeline.recall.freshness import reread_changed, scan_if_small
from afterturn.pipeline.store import curation
from afterturn.workers.api.access import STORE, TheClient, TheStore, guarded
from afterturn.workers.api.paging import ThePlace

reading, writing, ruling = guarded("read", STORE), guarded("write", STORE), guarded("admin", STORE)
ROUTERS = (reading, writing, ruling)

STATUS_NOW = "iif(status = 'active' AND expires < date('now'), 'expired', status)"
"""In SQL. A task whose day has passed is expired before any commit says so."""


@reading.post("/recall")
def recall(question: Question, store: TheStore) -> Recall:
    """What bears on a query, and the block to put in a prompt."""
    unknown = question.model_extra or {}
    found = store.recall(
        question.query, **question.model_dump(exclude={"query", *unknown}, exclude_none=True)
    )
    ignored = ["an unknown field was ignored; /openapi.json lists the fields"] if unknown else []
    return found.but(warnings=found.warnings + ignored)


@writing.post("/remember")
def remember(said: Remember, store: TheStore) -> Memory:
    """Store one memory, in these words, at once."""
    return store.remember(said.content, kind=said.kind, session=said.session, user=said.user)


@writing.post("/feedback")
def feedback(correction: Correction, store: TheStore) -> FeedbackResult:
    """Apply a correction at once."""
    return store.feedback(**correction.model_dump())


@reading.get("/memories")
def list_memories(
    client: TheClient,
    store: TheStore,
    place: ThePlace,
    all: bool = False,
    status: Status | None = None,
    kind: Kind | None = None,
) -> Page[Memory]:
    """Active memories, by id; with `all`, those of every status."""
    if (held := client.stores.find(store.name)) is None:
        return Page(items=[])
    if not place.after:
        scan_if_small(held)
    where = (
        f"id > ?1 AND (?2 IS NULL OR {STATUS_NOW} = ?2) AND (?3 IS NULL OR kind = ?3) ORDER BY id LIMIT ?4"
    )
    wanted = status or (None if all else "active")
    found = [*held.catalog.memories(where, place.after, wanted, kind, place.limit + 1)]
    if reread_changed(held, (memory.id for memory in found)):
        found = [*held.catalog.memories(where, place.after, wanted, kind, place.limit + 1)]
    return place.page((memory.id, held.located(memory)) for memory in found)


@reading.get("/memories/{id}")
def get_memory(id: str, client: TheClient, store: TheStore) -> Memory:
    held = client.stores.existing(store.name)
    reread_changed(held, [curation.find(held, id).id])
    return held.located(curation.find(held, id))


@writing.delete("/memories/{id}")
def forget(id: str, store: TheStore) -> Memory:
    """Archive a memory. `erase` removes it for good."""
    return store.forget(id)


@reading.get("/memories/{id}/why")
def why(id: str, store: TheStore) -> Explanation:
    """Its evidence, checks and history."""
    return store.why(id)


@reading.get("/memories/{id}/source")
def source(id: str, store: TheStore, around: Annotated[int, Query(ge=0, le=100)] = 1) -> Reading:
    """It in full, with the messages that it came from and `around` on each side."""
    return store.read(id, around=around)


@ruling.post("/memories/{id}/approve")
def approve_memory(id: str, store: TheStore) -> Memory:
    """Let a quarantined instruction take effect."""
    return store.approve(id)


@reading.get("/sessions")
def sessions(client: TheClient, store: TheStore, place: ThePlace) -> Page[Session]:
    if (held := client.stores.find(store.name)) is None:
        return Page(items=[])
    rows = held.catalog.query(
        "SELECT session, (SELECT json_extract(body, '$.session') FROM messages WHERE session = m.session), "
        "count(*), min(at), max(at) FROM messages m WHERE session > ? GROUP BY session ORDER BY session LIMIT ?",
        place.after,
        place.limit + 1,
    ).fetchall()
    return place.page(
        (key, Session(session=name, messages=count, first_at=_moment(first), last_at=_moment(last)))
        for key, name, count, first, last in rows
    )


@reading.get("/summary")
def summary(store: TheStore, session: str | None = None) -> Summary:
    """A digest of the store or of one session, in Markdown."""
    return store.summary(session=session)


@reading.get("/timeline")
def timeline(store: TheStore, entity: str) -> Timeline:
    """What held of an entity, and when."""
    return store.timeline(entity)


@reading.get("/dropped")
def dropped(store: TheStore, limit: Annotated[int, Query(ge=1, le=PAGE_ITEMS)] = 50) -> Page[Refusal]:
    """The latest of what validation refused, newest first, as one page."""
    return Page(items=store.dropped(limit=limit))


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
