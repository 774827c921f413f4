"""MCP over streamable HTTP at `/mcp`. It is stateless: the token is checked on every request and every call."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

from fastapi import FastAPI, Request
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.events.fields import user_name
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.ledger.tokens import Grant, Level, authenticate
from afterturn.workers.mcp.server import ToolContext, ToolScope, build_server
from afterturn.workers.web.api.binding import bind_to_user
from afterturn.workers.web.api.errors import failure, failure_for
from afterturn.workers.web.api.parameters import read_query

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PARAMETERS = ("store", "user")


def mount_mcp(app: FastAPI, client: Client) -> None:
    endpoint = _Endpoint(client)
    lifespan = app.router.lifespan_context

    @asynccontextmanager
    async def with_mcp(started: FastAPI) -> AsyncIterator[Any]:
        async with lifespan(started) as state, endpoint.running():
            yield state

    app.router.lifespan_context = with_mcp
    # No GET: without a session there is nothing to stream, and an open stream would outlive its token.
    app.router.routes.append(Route("/mcp", endpoint, methods=["POST"], include_in_schema=False))


class _Endpoint:
    def __init__(self, client: Client) -> None:
        self._settings = client.settings
        self._server = build_server(client, self._authorize)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        # DNS rebinding gains nothing here: a page has no token, and cookies are not accepted. So allow any Host.
        any_host = TransportSecuritySettings(enable_dns_rebinding_protection=False)
        self._server.streamable_http_app(json_response=True, stateless_http=True, transport_security=any_host)
        async with self._server.session_manager.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        if _from_another_site(request):
            await failure(403, "forbidden", "a page of another site may not call /mcp")(scope, receive, send)
            return
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        grant = await asyncio.to_thread(
            authenticate, self._settings, token if scheme.lower() == "bearer" else None
        )
        if grant is None:
            fix = "send a valid, unexpired token as `Authorization: Bearer TOKEN`"
            await failure(401, "unauthorized", fix, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
            return
        try:
            request.state.grant, request.state.tool_scope = grant, self._tool_scope(request, grant)
        except InvalidInput as error:
            await failure_for(error)(scope, receive, send)
            return
        await self._server.session_manager.handle_request(scope, receive, send)

    def _tool_scope(self, request: Request, grant: Grant) -> ToolScope:
        query = bind_to_user(read_query(request, _PARAMETERS), _PARAMETERS, grant)
        store = store_name(query.get("store") or grant.only_store or self._settings.store)
        # A blank user is refused: all for whom an application forgot to fill it in would share one memory.
        return ToolScope(store, user_name(query.get("user")))

    def _authorize(self, call: ToolContext, level: Level) -> ToolScope:
        request = call.request_context.request
        assert request is not None
        grant: Grant = request.state.grant
        tool_scope: ToolScope = request.state.tool_scope
        store = tool_scope.store
        if not grant.allows(store, level):
            fix = (
                f"it needs the level {level}"
                if grant.allows(store, "read")
                else "/mcp?store=NAME chooses the store"
            )
            raise ToolError(f"this token may not {level} store {store}; {fix}")
        return tool_scope


def _from_another_site(request: Request) -> bool:
    """Whether a web page of another site sent it. Programs send no `Origin`, and desktop apps their own scheme."""
    try:
        origin = urlsplit(request.headers.get("origin", ""))
        return origin.scheme in ("http", "https") and origin.hostname not in (
            *_LOOPBACK,
            request.url.hostname,
        )
    except ValueError:
        return True
