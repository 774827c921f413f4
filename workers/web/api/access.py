"""Authorisation for the API. The token is checked before a route runs or its body is read.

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
from afterturn.workers.web.api.binding import bind_to_user, level_for_users
from afterturn.workers.web.api.bodies import read_json, with_json
from afterturn.workers.web.api.parameters import body_names, query_names, read_fields, read_query, with_query
from afterturn.workers.web.api.threads import Work, check_credentials, in_turn

STORE = "/v1/stores/{store}"

_BEARER = HTTPBearer(auto_error=False)
_ANONYMOUS_BODY_BYTES = 1 << 16
"""The body limit without a token. Such routes take no body, and read it only to name its fields in the error."""


class CheckedRoute(APIRoute):
    """Refuses unknown parameters and fields. It needs no token."""

    body_bytes: int | None = EVENT_BYTES
    """The limit of its JSON body. None if the body is a file, which the route reads by itself."""
    work: Work | None = None
    """What it does with the store in its path, which decides the queue that it waits in."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = in_turn(self, super().get_route_handler(), self.work)
        parameters, fields = query_names(self), body_names(self)

        async def check(request: Request) -> Response:
            grant = await self.authorize(request)
            query = bind_to_user(read_query(request, parameters), parameters, grant)
            if self.body_bytes is None:
                return await handle(with_query(request, query))
            body = bind_to_user(read_fields(await read_json(request, self.body_bytes), fields), fields, grant)
            return await handle(with_json(with_query(request, query), body))

        return check

    async def authorize(self, request: Request) -> Grant | None:
        return None


def unguarded() -> APIRouter:
    class Unguarded(CheckedRoute):
        body_bytes = _ANONYMOUS_BODY_BYTES

    return APIRouter(route_class=Unguarded)


def guarded(
    level: Level, prefix: str = "", *, body_limit: int | None = EVENT_BYTES, opens_store: bool = True
) -> APIRouter:
    """A router whose routes need this access level to the store in their path.

    A route that gets its store elsewhere must call `require`. Tokens that are bound to a user are refused,
    unless the route is marked with `open_to_users`.
    """

    class Guarded(CheckedRoute):
        body_bytes = body_limit
        work = ("read" if level == "read" else "change") if opens_store else None

        async def authorize(self, request: Request) -> Grant:
            grant = request.state.grant = await _authenticate(request)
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
    """Raise 403 unless the token has this access. The error does not reveal whether the store exists."""
    if not grant.allows(store, level):
        raise HTTPException(
            403, f"this needs a token with {level} access to {'that' if store else 'every'} store"
        )


async def _authenticate(request: Request) -> Grant:
    sent = await _BEARER(request)
    settings = (await _client(request)).settings
    if grant := await check_credentials(authenticate, settings, sent.credentials if sent else None):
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


ClientDep = Annotated[Client, Depends(_client)]
GrantDep = Annotated[Grant, Depends(_grant)]
StoreDep = Annotated[StoreClient, Depends(_store)]
