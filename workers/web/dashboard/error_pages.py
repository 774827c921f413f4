"""Outside the API's routes, whatever goes wrong is answered with a page that has a way back."""

from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from afterturn.contracts.errors import AfterturnError
from afterturn.workers.web.api.errors import public_message
from afterturn.workers.web.api.threads import check_credentials
from afterturn.workers.web.dashboard.login_sessions import current_login
from afterturn.workers.web.dashboard.pages import error_page, status_of

_Handler = Callable[[Request, Exception], Awaitable[Response]]

_MESSAGES = {
    404: "There is no page at this address.",
    405: "This address cannot be opened that way. Go back, and use the page's own links and buttons.",
}


def answer_errors_with_pages(app: FastAPI, api_paths: Collection[str]) -> None:
    """Call it after the API's handlers are added. They still answer for `api_paths` and all under /v1."""

    def page_outside_api(api_handler: _Handler) -> _Handler:
        async def handle(request: Request, error: Exception) -> Response:
            path = request.url.path
            if path in api_paths or f"{path}/".startswith("/v1/"):
                return await api_handler(request, error)
            return await _page_for(request, error)

        return handle

    handlers: dict[Any, Any] = app.exception_handlers
    for kind in (HTTPException, AfterturnError, Exception):
        app.add_exception_handler(kind, page_outside_api(handlers[kind]))


async def _page_for(request: Request, error: Exception) -> Response:
    # The login only adds the menu, and reading it may be the very thing that failed.
    with suppress(AfterturnError, OSError):
        request.state.login = await check_credentials(
            current_login, request.app.state.client.settings, request
        )
    if isinstance(error, HTTPException):
        page = error_page(request, error.status_code, _MESSAGES.get(error.status_code, error.detail))
        page.headers.update(error.headers or {})
        return page
    if isinstance(error, AfterturnError):
        return error_page(request, status_of(error), public_message(error))
    return error_page(
        request, 500, f"The server failed with {type(error).__name__}. Its log has the details."
    )
