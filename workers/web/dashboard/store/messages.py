"""A session's messages, and one message with what was learned from it."""

from fastapi import Request, Response

from afterturn.contracts.errors import NotFound
from afterturn.contracts.events import Source
from afterturn.contracts.users import Reader
from afterturn.pipeline.events.fields import parse_name
from afterturn.pipeline.recall.written import written_items
from afterturn.pipeline.store.layout import message_key, message_ref, session_key
from afterturn.pipeline.store.lookup import find_message
from afterturn.pipeline.store.queries.retractions import citing_now_or_before_an_edit
from afterturn.pipeline.store.queries.user_records import messages_from
from afterturn.workers.web.api.paging import Position
from afterturn.workers.web.dashboard.pages import PAGE_ROWS, pages, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, VisibleStore, WholeStore

read_routes = pages("read", PREFIX)
ROUTERS = (read_routes,)

_NEIGHBOURS = 3
"""How many messages are shown on each side of the one that was opened."""


@read_routes.get("/messages/{ref}")
def message(request: Request, ref: str, store: VisibleStore) -> Response:
    said = find_message(store, ref)
    key = message_key(said)
    near = store.catalog.span(key[0], said.place - _NEIGHBOURS, said.place + _NEIGHBOURS)
    citing = citing_now_or_before_an_edit(store.catalog, key)
    return render(
        request,
        "store/message.html",
        said=said,
        ref=message_ref(key),
        messages=_by_ref(near),
        memories=[store.for_display(memory) for number, memory in citing if number],
    )


@read_routes.get("/session")
def session(request: Request, store: WholeStore, name: str, owner: str = "", start: Position = 0) -> Response:
    """Several users may have a session of one name, so `owner` is the user whose it is, if it has one."""
    user = parse_name(owner, "owner")
    session_name = parse_name(name, "session") or ""
    key = session_key(session_name, user)
    if not (found := messages_from(store.catalog.unexpired(), key, start, PAGE_ROWS + 1)):
        raise NotFound(f"Store {store.name} holds no such messages.")
    return render(
        request,
        "store/session.html",
        session=name,
        user=user,
        summary=written_items(store.seen_by(Reader(user=user)), user, session_name),
        messages=_by_ref(found[:PAGE_ROWS]),
        more=found[PAGE_ROWS].place if len(found) > PAGE_ROWS else None,
    )


def _by_ref(messages: list[Source]) -> dict[str, Source]:
    return {message_ref(message_key(message)): message for message in messages}
