"""Reading a request's JSON body within limits of size, depth and time, whatever its content type says."""

import json
from typing import Any

import anyio
from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.pipeline.events.fields import check_depth, has_too_many_values, too_deep, too_many_values

_READ_SECONDS = 120
"""The time for a body to arrive, so that a stalled client does not hold its buffer for ever."""
_INLINE_PARSE_BYTES = 64 << 10
"""Larger bodies are parsed in a thread, so that they do not block the event loop."""


class _ParsedRequest(Request):
    def __init__(self, request: Request, value: object) -> None:
        # `curl -d` labels its body as a form, which FastAPI would not treat as JSON.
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
    return _ParsedRequest(request, value)


async def read_json(request: Request, limit: int) -> object:
    """None if there is no body."""
    body = await _read_body(request, limit)
    return _parse(body) if len(body) < _INLINE_PARSE_BYTES else await run_in_threadpool(_parse, body)


async def _read_body(request: Request, limit: int) -> bytes:
    too_large = LimitExceeded(f"the body is past the limit of {limit / (1 << 20):g} MiB; send it in parts")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        with anyio.fail_after(_READ_SECONDS):
            async for chunk in request.stream():
                body += chunk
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
