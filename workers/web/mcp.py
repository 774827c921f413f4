"""MCP over streamable HTTP at `/mcp`. It is stateless: the token is checked on every request and every call.

The MCP library takes 30 MB and a second to load, so it is imported when the first request with a token comes.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from fastapi import FastAPI, Request
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from afterturn.contracts.errors import InvalidInput, Unavailable
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.events.fields import user_name
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.ledger.tokens import Grant, Level, authenticate
from afterturn.workers.web.api.binding import bind_to_user
from afterturn.workers.web.api.errors import failure, failure_for
from afterturn.workers.web.api.parameters import read_query
from afterturn.workers.web.api.threads import store_turn

if TYPE_CHECKING:
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

    from afterturn.workers.mcp.server import ToolContext, ToolScope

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
        self._client = client
        self._settings = client.settings

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._wanted = asyncio.Event()
        self._sessions: asyncio.Future[StreamableHTTPSessionManager] = asyncio.Future()
        # A task of its own, because the session manager must be started and stopped by one task.
        serving = asyncio.create_task(self._serve_once_wanted())
        try:
            yield
        finally:
            serving.cancel()
            await asyncio.wait([serving])

    async def _serve_once_wanted(self) -> None:
        await self._wanted.wait()
        try:
            sessions = await asyncio.to_thread(self._load)
        except Exception as error:  # noqa: BLE001 (it is raised in each request, which would otherwise hang)
            self._sessions.set_exception(error)
            return
        async with sessions.run():
            self._sessions.set_result(sessions)
            await asyncio.Event().wait()

    def _load(self) -> StreamableHTTPSessionManager:
        from mcp.server.transport_security import TransportSecuritySettings

        from afterturn.workers.mcp.server import build_server

        server = build_server(self._client, self._authorize)
        # DNS rebinding gains nothing here: a page has no token, and cookies are not accepted. So allow any Host.
        any_host = TransportSecuritySettings(enable_dns_rebinding_protection=False)
        server.streamable_http_app(json_response=True, stateless_http=True, transport_security=any_host)
        return server.session_manager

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
        self._wanted.set()
        sessions = await asyncio.shield(self._sessions)
        try:
            request.state.grant, request.state.tool_scope = grant, self._tool_scope(request, grant)
            async with store_turn(request.state.tool_scope.store, "tool"):
                await sessions.handle_request(scope, receive, send)
        except (InvalidInput, Unavailable) as error:
            await failure_for(error)(scope, receive, send)

    def _tool_scope(self, request: Request, grant: Grant) -> ToolScope:
        from afterturn.workers.mcp.server import ToolScope

        query = bind_to_user(read_query(request, _PARAMETERS), _PARAMETERS, grant)
        store = store_name(query.get("store") or grant.only_store or self._settings.store)
        # A blank user is refused: all for whom an application forgot to fill it in would share one memory.
        return ToolScope(store, user_name(query.get("user")))

    def _authorize(self, call: ToolContext, level: Level) -> ToolScope:
        from mcp.server.mcpserver.exceptions import ToolError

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
