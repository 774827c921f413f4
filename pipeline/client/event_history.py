"""`EventsClient`: searching for events and opening one, in the local home or on a server."""

from datetime import datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from afterturn.contracts.event_history import EventDetail, EventSummary
from afterturn.contracts.http import Page
from afterturn.pipeline.client.timeouts import WHOLE_STORE_SECONDS
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.operations.event_history.details import event_detail, no_such_event
from afterturn.pipeline.operations.event_history.search import find_events, read_search

if TYPE_CHECKING:
    from afterturn.pipeline.client.client import Client
    from afterturn.pipeline.client.remote.remote import Remote


class EventsClient:
    """Without a `store`, a method concerns every store that the token may see."""

    def __init__(self, client: "Client") -> None:
        self._client = client

    def events(
        self,
        q: str | None = None,
        *,
        user: str | None = None,
        session: str | None = None,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        store: str | None = None,
        cursor: str | None = None,
        limit: int = 50,
    ) -> Page[EventSummary]:
        """A page of the events that have a matching message, newest first."""
        search = read_search(q, user, session, since, until)
        if remote := self._client.remote:
            asked = search.model_dump(mode="json")
            answer = _get(remote, "/v1/events", **asked, store=store, cursor=cursor, limit=limit)
            return Page[EventSummary].model_validate(answer)
        return find_events(self._client, _only(store), search, cursor or "", limit)

    def event(self, id: str, *, store: str | None = None, offset: int = 0) -> EventDetail:
        """An event's conversation, and what came of each message. The start of its key will do."""
        if remote := self._client.remote:
            if not id.strip(" .") or "/" in id:  # These would make the path of another route.
                raise no_such_event()
            path = f"/v1/events/{quote(id.strip(), safe='', errors='replace')}"
            return EventDetail.model_validate(_get(remote, path, store=store, offset=offset))
        return event_detail(self._client, _only(store), id, offset)


def _only(store: str | None) -> list[str] | None:
    return None if store is None else [store_name(store)]


def _get(remote: "Remote", path: str, **fields: object) -> Any:
    query = urlencode({name: value for name, value in fields.items() if value is not None}, errors="replace")
    return remote.server.call("GET", f"{path}?{query}", None, WHOLE_STORE_SECONDS)
