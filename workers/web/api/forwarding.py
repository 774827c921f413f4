"""Forwarding a request to the node that holds its store: after the token check, and for one hop only."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from urllib.parse import quote

import anyio
from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from afterturn.contracts.errors import Unavailable
from afterturn.contracts.portability import EXPORT_HEADER
from afterturn.pipeline.events.fields import Json
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.ledger.nodes.node import FORWARDED, Node

_ANSWER_SECONDS = 300
"""The other node's time to respond. It is longer than any wait that a request can ask for."""
_CHUNK_BYTES = 1 << 16
_HEADERS = ("content-type", "content-length", "content-disposition", "retry-after", EXPORT_HEADER)
_THREADS_PER_NODE = 32
_limiters: dict[str, anyio.CapacityLimiter] = {}


async def forwarded(request: Request, node: Node, fields: Json) -> Response | None:
    """The answer of the store's node, or None if this node is to answer.

    That node sees only this node's token, so the query and `fields` must already hold a bound token's user.
    """
    named = request.path_params.get("store") or request.query_params.get("store")
    if node.is_single or not named:
        return None
    store, path = store_name(named), request.scope["path"]
    refuse_second_hop(request, node, store)
    # Events go by way of the outbox, so that they are accepted while their node is down.
    if not path.startswith("/v1/stores/") or path == f"/v1/stores/{named}/ingest":
        return None
    if not (peer := node.elsewhere(store)):
        return None
    body = json.dumps(fields).encode() if fields else None
    target = f"{quote(path)}?{quote(request.scope['query_string'], safe='%&=+')}"

    def ask() -> Response:
        stack = ExitStack()
        answer = stack.enter_context(node.connect(peer).relay(request.method, target, body, _ANSWER_SECONDS))
        if answer.status == 401:
            stack.close()
            raise Unavailable(f"node {peer} refuses this node's token; give all the same AFTERTURN_TOKEN")

        def chunks() -> Iterator[bytes]:
            with stack:
                while chunk := answer.read(_CHUNK_BYTES):
                    yield chunk

        headers = {name: value for name in _HEADERS if (value := answer.getheader(name))}
        return StreamingResponse(chunks(), answer.status, headers)

    # A node that hangs must not use up the threads that serve other stores.
    limiter = _limiters.setdefault(peer, anyio.CapacityLimiter(_THREADS_PER_NODE))
    return await anyio.to_thread.run_sync(ask, limiter=limiter)


def refuse_second_hop(request: Request, node: Node, store: str) -> None:
    if FORWARDED in request.headers and (peer := node.elsewhere(store)):
        raise Unavailable(
            f"the placement files disagree: that of node {node.name} puts store {store} on node {peer}"
        )


def admit_delivery(request: Request, node: Node, store: str) -> None:
    """During a move, events wait on the node that accepted them, and so keep their order."""
    refuse_second_hop(request, node, store)
    if FORWARDED in request.headers and not node.working_on([store]):
        raise node.moving(store)
