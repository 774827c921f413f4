"""Routes for the change feed and its webhooks."""

from typing import Annotated

from fastapi import Query, Response

from afterturn.contracts.feed import FEED_ITEMS, Feed, NewWebhook, Webhook
from afterturn.contracts.http import Page, WebhookOrder
from afterturn.workers.web.api.access import STORE, StoreDep, guarded
from afterturn.workers.web.api.binding import open_to_users
from afterturn.workers.web.api.paging import PagingDep

read_routes, admin_routes = guarded("read", STORE), guarded("admin", STORE)
ROUTERS = (read_routes, admin_routes)


@read_routes.get("/changes", openapi_extra=open_to_users("read"))
def changes(
    store: StoreDep,
    cursor: str | None = None,
    limit: Annotated[int, Query(ge=1, le=FEED_ITEMS)] = FEED_ITEMS,
    user: str | None = None,
    all_users: bool = False,
) -> Feed:
    """What happened to memories and skills after `cursor`, oldest first. `now` skips all that is past."""
    return store.changes(cursor, limit=limit, user=user, all_users=all_users)


@admin_routes.post("/webhooks")
def add_webhook(order: WebhookOrder, store: StoreDep, response: Response) -> NewWebhook:
    """Post every later change to this address. The secret is shown only here."""
    response.headers["Cache-Control"] = "no-store"
    return store.webhooks.add(order.url)


@admin_routes.get("/webhooks")
def webhooks(store: StoreDep, paging: PagingDep) -> Page[Webhook]:
    """Oldest first, without their secrets."""
    return paging.page_of({f"{one.created_at.isoformat()} {one.id}": one for one in store.webhooks.list()})


@admin_routes.delete("/webhooks/{id}")
def remove_webhook(id: str, store: StoreDep) -> Webhook:
    """What it has not delivered yet is dropped."""
    return store.webhooks.remove(id)
