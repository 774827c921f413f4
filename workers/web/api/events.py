"""Routes that accept events. As with a hook, an event is redacted and durable before the response is sent."""

from functools import partial
from typing import Annotated, Any, cast

from fastapi import Body, HTTPException, Request
from pydantic import SkipValidation

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.http import (
    DELIVERY_BYTES,
    Accepted,
    Delivery,
    ReceiptState,
    SentConversation,
    SentEvent,
)
from afterturn.contracts.limits import EVENT_MESSAGES
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.client.store.publishing import EventFields
from afterturn.pipeline.events.envelope import (
    EVENT_FIELDS,
    Envelope,
    event_fields,
    seal,
    seal_again,
    too_many_messages,
)
from afterturn.pipeline.events.fields import Json, json_object, lowercase_keys, split_fields
from afterturn.pipeline.home import tracing
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.ledger.tokens import Grant
from afterturn.pipeline.operations import deliveries
from afterturn.workers.web.api.access import ClientDep, GrantDep, StoreDep, guarded, require
from afterturn.workers.web.api.binding import bind_to_user, open_to_users
from afterturn.workers.web.api.receipts import read_receipt, receipt_id
from afterturn.workers.web.api.threads import check_credentials
from afterturn.workers.web.api.waiting import Wait, run_with_deadline

read_routes = guarded("read", "/v1")
write_routes = guarded("write", "/v1", opens_store=False)
delivery_routes = guarded("write", "/v1", body_limit=DELIVERY_BYTES)
ROUTERS = (write_routes, delivery_routes, read_routes)
_RETRY_AFTER_SECONDS = 10
"""How long a sender is asked to wait when a store's backlog is full."""


@write_routes.post("/events", status_code=202, openapi_extra=open_to_users("write"))
def publish(
    event: Annotated[SentEvent, SkipValidation, Body()], request: Request, client: ClientDep, grant: GrantDep
) -> Accepted:
    """Accept one event. Sending it again stores nothing twice."""
    store = _store_of(fields := event_fields(event), client)
    require(grant, store, "write")
    with tracing.publishing(store, request.headers.get("traceparent")) as traceparent:
        return _accept(client, grant, [seal(fields, store, traceparent=traceparent)], backfill=False)


@write_routes.post("/stores/{store}/ingest", status_code=202, openapi_extra=open_to_users("write"))
def ingest(
    conversation: Annotated[SentConversation, SkipValidation, Body()],
    store: StoreDep,
    client: ClientDep,
    grant: GrantDep,
) -> Accepted:
    """Accept a past conversation. It waits behind live work."""
    sent: dict[str, Any] = json_object(conversation, "the body")
    messages: Any = sent.pop("messages", None)
    if isinstance(messages, list) and len(messages) > EVENT_MESSAGES:
        raise too_many_messages()
    _require_room(client, store.name)
    receipt = store.ingest(messages, **cast(EventFields, sent))
    given = receipt_id(client.settings, receipt.id, grant)
    return Accepted(id=given, store=receipt.store, session=receipt.session, event=receipt.event)


@delivery_routes.post("/deliveries", status_code=202, openapi_extra=open_to_users("write"))
def deliver(delivery: Delivery, client: ClientDep, grant: GrantDep) -> Accepted:
    """Accept events from another machine's outbox, all or none. They are redacted and keyed anew."""
    events = [_bound_event(event, grant) for event in delivery.events]
    store, *others = {_store_of(event, client) for event in events}
    if others:
        raise InvalidInput("the events of a delivery must be of one store")
    require(grant, store, "write")
    return _accept(client, grant, [seal_again(event, store) for event in events], backfill=delivery.backfill)


@read_routes.get("/receipts/{id}", openapi_extra=open_to_users("read"))
async def receipt(id: str, client: ClientDep, grant: GrantDep, wait: Wait = 0) -> ReceiptState:
    """How far a receipt's events have got. Once they are done, they can be recalled."""
    delivery, store = await check_credentials(read_receipt, client.settings, id, grant)
    require(grant, store, "read")
    pending = ReceiptState(id=id, store=store, state="pending")
    return await run_with_deadline(store, partial(deliveries.delivery_state, client, delivery, pending), wait)


def _require_room(client: Client, store: str) -> None:
    if deliveries.is_backlog_full(client, store):
        raise HTTPException(
            429,
            f"store {store} has reached its limit of {client.settings.max_backlog:,} unfinished jobs "
            "(AFTERTURN_MAX_BACKLOG); send this again later",
            {"Retry-After": str(_RETRY_AFTER_SECONDS)},
        )


def _bound_event(sent: Json, grant: Grant) -> Json:
    """Bind the event to the token's user. Field names are normalised first, so that no spelling evades that."""
    event, others = split_fields(sent, EVENT_FIELDS, "an event")
    return bind_to_user(event, EVENT_FIELDS, grant) | lowercase_keys(
        {field: sent[field] for field in others}, "an event"
    )


def _store_of(event: Json, client: Client) -> str:
    return client.settings.store if event.get("store") is None else store_name(event["store"])


def _accept(client: Client, grant: Grant, envelopes: list[Envelope], *, backfill: bool) -> Accepted:
    _require_room(client, envelopes[0].store)
    first, delivery = envelopes[0], client.put(envelopes, backfill=backfill).id
    given = receipt_id(client.settings, delivery, grant)
    return Accepted(id=given, store=first.store, session=first.session, event=first.key)
