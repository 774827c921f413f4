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
from afterturn.pipeline.home import store_name
from afterturn.pipeline.tokens import Grant, Level, authenticate
from afterturn.workers.api.bodies import with_json
from afterturn.workers.api.forwarding import forwarded

STORE = "/v1/stores/{store}"

_BEARER = HTTPBearer(auto_error=False)


def guarded(level: Level, prefix: str = "", *, body_bytes: int = EVENT_BYTES) -> APIRouter:
    """Its routes need this level, for the store in their path. One that finds a store elsewhere calls `require`."""

    class Guarded(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def admit(request: Request) -> Response:
                grant = request.state.grant = await _identify(request)
                if "store" in request.path_params:
                    require(grant, store_name(request.path_params["store"]), level)
                elif not grant.but(stores=None).allows(None, level):
                    raise HTTPException(403, f"this needs a token with {level} access")
                if answer := await forwarded(request, (await _client(request)).node, body_bytes):
                    return answer
                return await handle(await with_json(request, body_bytes) if self.body_field else request)

            return admit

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
        "send a valid token as `Authorization: Bearer TOKEN`; `afterturn tokens create` makes one",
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
