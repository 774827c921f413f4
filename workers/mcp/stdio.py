"""MCP over standard input and output, with a limit on a line's length, which the SDK's reader lacks."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import BinaryIO, cast

import anyio
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp.types import INVALID_REQUEST, ErrorData, JSONRPCError
from pydantic_core import from_json

from afterturn.contracts.errors import LimitExceeded
from afterturn.workers.mcp.server import ToolServer

LINE_BYTES = 4 << 20
"""As much as the SDK takes in one request over HTTP. The longest argument of a tool is under a hundredth of it."""
SKIPPED_BYTES = 256 << 20
"""How much of an overlong line is skipped to find its end. Beyond this, the client is considered broken."""


async def serve_stdio(server: ToolServer) -> None:
    """Return when the input ends. Raises `LimitExceeded` if a line never does."""
    endless = False

    async def refuse(start: bytes) -> None:
        message = f"the message is past the limit of {LINE_BYTES >> 20} MiB"
        error = ErrorData(code=INVALID_REQUEST, message=message)
        await answers.send(SessionMessage(JSONRPCError(jsonrpc="2.0", id=_request_id(start), error=error)))

    async def lines(stream: BinaryIO) -> AsyncIterator[str]:
        nonlocal endless
        try:
            async for line in _bounded_lines(stream, refuse):
                yield line
        except LimitExceeded:  # Raised again below, where no task group wraps it.
            endless = True

    with _take_standard_input() as stream:
        # The SDK only iterates over its input.
        async with stdio_server(cast("anyio.AsyncFile[str]", lines(stream))) as (requests, answers):
            await server.run_on(requests, answers)
    if endless:
        raise _endless_line()


async def _bounded_lines(stream: BinaryIO, refuse: Callable[[bytes], Awaitable[None]]) -> AsyncIterator[str]:
    async def piece() -> bytes:
        return await anyio.to_thread.run_sync(stream.readline, LINE_BYTES + 1)

    while line := await piece():
        if len(line) <= LINE_BYTES or line.endswith(b"\n"):
            yield line.decode(errors="replace")
            continue
        await refuse(line)
        skipped = 0
        while line and not line.endswith(b"\n"):
            if (skipped := skipped + len(line)) > SKIPPED_BYTES:
                raise _endless_line()
            line = await piece()


def _endless_line() -> LimitExceeded:
    return LimitExceeded(
        f"a line on standard input did not end within {SKIPPED_BYTES >> 20} MiB; "
        f"the limit for a message is {LINE_BYTES >> 20} MiB"
    )


def _request_id(start: bytes) -> int | str | None:
    """If the start of a message holds its id, the client can tell which of its calls was refused."""
    try:
        message = from_json(start, allow_partial=True)
    except ValueError:
        return None
    found = message.get("id") if isinstance(message, dict) else None
    return found if type(found) in (int, str) else None


def _take_standard_input() -> BinaryIO:
    """Move standard input to a private descriptor, as the SDK does, so that no subprocess can read a request."""
    stream = os.fdopen(os.dup(0), "rb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return stream
