"""No route runs, and no byte of a body is read, until the token is found to allow it.

FastAPI reads a body before it runs a route's dependencies, so the check is in the route's class.
"""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Path, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from afterturn.contracts.http import Failure
from afterturn.contracts.limits import EVENT_BYTES
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.client.store_client import StoreClient
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.ledger.tokens import Grant, Level, authenticate
from afterturn.workers.web.api.binding import bound, level_for_users
from afterturn.workers.web.api.bodies import read_json, with_json
from afterturn.workers.web.api.forwarding import forwarded
from afterturn.workers.web.api.parameters import body_names, query_names, read_fields, read_query, with_query

STORE = "/v1/stores/{store}"

_BEARER = HTTPBearer(auto_error=False)
_STRANGER_BYTES = 1 << 16
"""How much of a body is read without a token. Such routes take none, and read it only to name its fields."""


class CheckedRoute(APIRoute):
    """Refuses what it does not take by name. By itself it asks for no token."""

    body_bytes = EVENT_BYTES

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        parameters, fields = query_names(self), body_names(self)

        async def check(request: Request) -> Response:
            grant = await self.admit(request)
            query = bound(read_query(request, parameters), parameters, grant)
            body = bound(read_fields(await read_json(request, self.body_bytes), fields), fields, grant)
            request = with_query(request, query)
            node = (await _client(request)).node
            return await forwarded(request, node, body) or await handle(with_json(request, body))

        return check

    async def admit(self, request: Request) -> Grant | None:
        return None


def unguarded() -> APIRouter:
    class Unguarded(CheckedRoute):
        body_bytes = _STRANGER_BYTES

    return APIRouter(route_class=Unguarded)


def guarded(level: Level, prefix: str = "", *, body_limit: int = EVENT_BYTES) -> APIRouter:
    """Its routes need this level, for the store in their path. One that finds a store elsewhere calls `require`.

    They are closed to a token that is bound to a user, unless they say `open_to_users`.
    """

    class Guarded(CheckedRoute):
        body_bytes = body_limit

        async def admit(self, request: Request) -> Grant:
            grant = request.state.grant = await _identify(request)
            needed = level if grant.user is None else level_for_users(self)
            if needed is None:
                raise HTTPException(403, "this is for operators, and the token is bound to one user")
            if "store" in request.path_params:
                require(grant, store_name(request.path_params["store"]), needed)
            elif not grant.but(stores=None).allows(None, needed):
                raise HTTPException(403, f"this needs a token with {needed} access")
            return grant

    return APIRouter(
        prefix=prefix,
        route_class=Guarded,
        dependencies=[Depends(_BEARER)],
        responses={
            "4XX": {"model": Failure, "description": f"Refused. It needs {level} access."},
            "5XX": {"model": Failure, "description": "Failed."},
        },
    )


def require(grant: Grant, store: str | None, level: Level) -> None:
    """The refusal is the same whether or not the store exists."""
    if not grant.allows(store, level):
        raise HTTPException(
            403, f"this needs a token with {level} access to {'that' if store else 'every'} store"
        )


async def _identify(request: Request) -> Grant:
    sent = await _BEARER(request)
    if grant := authenticate((await _client(request)).settings, sent.credentials if sent else None):
        return grant
    raise HTTPException(
        401,
        "send a valid, unexpired token as `Authorization: Bearer TOKEN`; `afterturn tokens create` makes one",
        {"WWW-Authenticate": "Bearer"},
    )


async def _client(request: Request) -> Client:
    client: Client = request.app.state.client
    return client


async def _grant(request: Request) -> Grant:
    grant: Grant = request.state.grant
    return grant


async def _store(request: Request, store: Annotated[str, Path(examples=["default"])]) -> StoreClient:
    return (await _client(request)).store(store)


TheClient = Annotated[Client, Depends(_client)]
TheGrant = Annotated[Grant, Depends(_grant)]
TheStore = Annotated[StoreClient, Depends(_store)]
