"""Making the block that a hook asks for, from a local store or from a server.

With a query it is what recall gives. With None it is what a session starts with: the profile and the cues.
Each function imports what it needs, because a hook loads only the standard library unless no pipeline runs.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from afterturn.pipeline.events.connection import ServerConnection
    from afterturn.pipeline.home.settings import Settings
    from afterturn.pipeline.store.store import Store
    from afterturn.pipeline.store.stores import Stores


def for_request(stores: Stores, settings: Settings, request: dict[str, Any]) -> str:
    """Answer a hook. A request that names only a store asks for its folder to be brought up to date."""
    from afterturn.pipeline.home.paths import store_name

    store = stores.find(store_name(request["store"]))
    if "query" not in request:
        return "current"
    return from_store(store, settings, request["query"], request["options"])


def from_store(store: Store | None, settings: Settings, query: str | None, options: dict[str, Any]) -> str:
    from afterturn.pipeline.recall.recall import read_query, recall
    from afterturn.pipeline.recall.session_start import profile_with_cues
    from afterturn.pipeline.store.ownership import read_reader

    if query is None:
        return profile_with_cues(store, read_reader(options["user"], False), options["budget"]).context
    return recall(store, settings, read_query(query, **options)).context


def from_server(
    server: ServerConnection, store: str, query: str | None, options: dict[str, Any], seconds: float
) -> str:
    from urllib.parse import urlencode

    from afterturn.pipeline.events.connection import Deadline

    given = {name: value for name, value in options.items() if value is not None}
    if query is None:
        parameters = urlencode({**given, "cues": "true"}, errors="replace")
        answer = server.call_before(Deadline(seconds), "GET", f"/v1/stores/{store}/profile?{parameters}")
    else:
        answer = server.call_before(
            Deadline(seconds), "POST", f"/v1/stores/{store}/recall", {"query": query, **given}
        )
    return str(answer["context"])
