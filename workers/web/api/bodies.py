"""A request's JSON, read within the limits of size, depth and time, whatever its content type says."""

import json
from typing import Any

import anyio
from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.pipeline.events.fields import check_depth, has_too_many_values, too_deep, too_many_values

_READ_SECONDS = 120
_QUICK_BYTES = 64 << 10


class _Parsed(Request):
    def __init__(self, request: Request, value: object) -> None:
        # `curl -d` calls its body a form.
        headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
        request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)
        self._value = value

    async def body(self) -> bytes:
        """FastAPI only asks whether there is a body, and then calls `json`."""
        return b"{}"

    async def json(self) -> Any:
        return self._value


def with_json(request: Request, value: object) -> Request:
    """The request, with `value` in place of the body that was sent."""
    return _Parsed(request, value)


async def read_json(request: Request, limit: int) -> object:
    """None if there is no body."""
    body = await _read_body(request, limit)
    return _parse(body) if len(body) < _QUICK_BYTES else await run_in_threadpool(_parse, body)


async def _read_body(request: Request, limit: int) -> bytes:
    too_large = LimitExceeded(f"the body is past the limit of {limit / (1 << 20):g} MiB; send it in parts")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        with anyio.fail_after(_READ_SECONDS):
            async for piece in request.stream():
                body += piece
                if len(body) > limit:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"the body did not arrive whole within {_READ_SECONDS} s") from None
    return bytes(body)


def _parse(body: bytes) -> object:
    try:
        text = body.decode(json.detect_encoding(body), "surrogatepass")
    except UnicodeDecodeError:
        raise InvalidInput("the body is not UTF-8 text") from None
    if has_too_many_values(text):
        raise too_many_values()
    try:
        value = json.loads(text or "null")
    except RecursionError:
        raise too_deep() from None
    except json.JSONDecodeError as error:
        raise InvalidInput(
            f"the body is not valid JSON, at line {error.lineno}, column {error.colno}"
        ) from None
    except ValueError:
        raise InvalidInput("the body holds a number that is too long") from None
    check_depth(value)
    return value
