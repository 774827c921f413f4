"""Routes that search for events and show what came of them. They are for operators: they span users."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import Query

from afterturn.contracts.event_history import EventDetail, EventSummary
from afterturn.contracts.http import PAGE_ITEMS, Page
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.ledger.tokens import Grant
from afterturn.pipeline.operations.event_history.details import event_detail
from afterturn.pipeline.operations.event_history.search import find_events, read_search
from afterturn.workers.web.api.access import ClientDep, GrantDep, guarded, require
from afterturn.workers.web.api.paging import Position

read_routes = guarded("read", "/v1")
ROUTERS = (read_routes,)


@read_routes.get("/events")
def search_events(
    client: ClientDep,
    grant: GrantDep,
    q: str | None = None,
    user: str | None = None,
    session: str | None = None,
    since: str | None = None,
    until: str | None = None,
    store: str | None = None,
    cursor: str = "",
    limit: Annotated[int, Query(ge=1, le=PAGE_ITEMS)] = 50,
) -> Page[EventSummary]:
    """The events that have a matching message, newest first. `q` is words, or the start of an event's key."""
    return find_events(
        client, _stores(grant, store), read_search(q, user, session, since, until), cursor, limit
    )


@read_routes.get("/events/{id}")
def get_event(
    client: ClientDep, grant: GrantDep, id: str, store: str | None = None, offset: Position = 0
) -> EventDetail:
    """An event's conversation, and what came of each message. `id` is its key, the start of it, or a job's id."""
    return event_detail(client, _stores(grant, store), id, offset)


def _stores(grant: Grant, named: str | None) -> Sequence[str] | None:
    """The store that is named, else all that the token may see."""
    if named is None:
        return grant.stores
    require(grant, store := store_name(named), "read")
    return [store]
