"""Error responses. All have the shape `{error: {code, message}}`, and none echoes a value from the request."""

import math
import sqlite3
from collections.abc import Mapping
from http import HTTPStatus

import structlog
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from afterturn.contracts import errors
from afterturn.pipeline.home.disk import out_of_files
from afterturn.workers.web.api.binding import OtherUser

_STATUS_AND_CODE: dict[type, tuple[int, str]] = {
    OtherUser: (403, "other_user"),
    errors.LimitExceeded: (413, "limit_exceeded"),
    errors.InvalidInput: (422, "invalid_input"),
    errors.NotFound: (404, "not_found"),
    errors.Conflict: (409, "conflict"),
    errors.DeadLettered: (409, "dead_lettered"),
    errors.StoreDamaged: (500, "store_damaged"),
    errors.WaitTimeout: (504, "wait_timeout"),
    errors.TransientError: (503, "unavailable"),
    errors.AfterturnError: (502, "failed"),
}

log = structlog.get_logger()


def failure(status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": {"code": code, "message": message}}, status, headers)


def public_message(error: errors.AfterturnError) -> str:
    """Without the database no token can be checked, so its address and user's name must stay out of the answer."""
    if isinstance(error, errors.DatabaseUnavailable):
        log.warning("a request found the database unavailable", reason=str(error))
        return "the server's database is unavailable; try again soon, or run `afterturn doctor` on the server"
    return str(error)


def failure_for(error: errors.AfterturnError) -> JSONResponse:
    status, code = next(_STATUS_AND_CODE[kind] for kind in type(error).__mro__ if kind in _STATUS_AND_CODE)
    seconds = error.retry_after if isinstance(error, errors.Unavailable) else None
    headers = {"Retry-After": str(math.ceil(seconds or 1))} if status == 503 else None
    return failure(status, code, public_message(error), headers)


def answer_errors(app: FastAPI) -> None:
    @app.exception_handler(errors.AfterturnError)
    async def afterturn_error(_: Request, error: errors.AfterturnError) -> JSONResponse:
        return failure_for(error)

    @app.exception_handler(OSError)
    @app.exception_handler(sqlite3.OperationalError)
    async def file_error(_: Request, error: Exception) -> JSONResponse:
        if too_many := out_of_files(error):
            return failure_for(too_many)
        raise error

    @app.exception_handler(HTTPException)
    async def http_error(_: Request, error: HTTPException) -> JSONResponse:
        return failure(
            error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail, error.headers
        )

    @app.exception_handler(RequestValidationError)
    async def validation_error(_: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        return failure(422, "invalid_input", f"{'.'.join(map(str, first['loc'][:2]))}: {first['msg']}")

    @app.exception_handler(Exception)
    async def unexpected_error(_: Request, error: Exception) -> JSONResponse:
        return failure(500, "internal", f"the server failed with {type(error).__name__}")
