"""What all pages share: authorisation, rendering, redirects and template filters."""

import time
from collections.abc import Callable, Coroutine
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import jinja2
from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute

from afterturn.contracts.errors import AfterturnError, DatabaseUnavailable, InvalidInput, NotFound
from afterturn.pipeline.events.fields import shown_name
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.ledger.tokens import Level
from afterturn.pipeline.operations.owner_labels import is_from_users, owner_label
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.pipeline.store.layout import message_key, message_ref
from afterturn.workers.web.api.errors import public_message
from afterturn.workers.web.api.parameters import query_names
from afterturn.workers.web.api.threads import check_credentials, in_turn
from afterturn.workers.web.dashboard.login_sessions import current_login, matches_secret
from afterturn.workers.web.dashboard.permissions import Requirement, may_request, register

FOLDER = Path(__file__).parent
PAGE_ROWS = 50
_FORM_BYTES = 1 << 20
"""The largest form accepted. It fits the largest schema, percent-encoded."""

_NOTICE_COOKIE = "afterturn-notice"
_HEADERS = {
    # No inline script or style, so that text which slipped past escaping still could not run.
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def pages(
    level: Level, prefix: str = "", *, any_store: bool = False, passes_query_on: bool = False
) -> APIRouter:
    """Its pages need this level, for the store in their path or else for all. A POST must carry the CSRF field.

    With `any_store`, a token for only some stores is let in too, and the page must keep to those stores.

    The API's `ClientDep` and `StoreDep` work here. An `AfterturnError` becomes an error page.
    So does a query parameter that the page does not declare, unless its routes redirect with the query
    (`passes_query_on`) and so leave the check to the next page.
    """
    requirement = Requirement(level, any_store)

    class Page(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = in_turn(self, super().get_route_handler(), "read" if level == "read" else "change")
            known = set(query_names(self))

            async def authorize(request: Request) -> Response:
                try:
                    if refusal := await _refusal(request, requirement):
                        return refusal
                    if not passes_query_on:
                        _require_known_parameters(request, known)
                    return await handle(request)
                except RequestValidationError:
                    return error_page(request, 422, "Something in that address or form is not valid.")
                except AfterturnError as error:
                    return error_page(request, status_of(error), public_message(error))

            return authorize

    router = APIRouter(prefix=prefix, route_class=Page, include_in_schema=False)
    register(router, requirement)
    return router


def render(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    """Templates also get `login`, `path`, `asked` (the query), `notice` and, under /stores/, `store`.

    `may_open(url)` and `may_post(url)` say whether the token may follow a link or send a form.
    A store's pages get `has_users` too. Those that can be narrowed to a user get `reader`, and `narrowing`,
    the parameters with which a link keeps to that user.
    """
    login = getattr(request.state, "login", None)
    reader = getattr(request.state, "reader", None)
    notice = unquote(request.cookies.get(_NOTICE_COOKIE, ""))
    page = _TEMPLATES.get_template(template).render(
        login=login,
        may_open=lambda url: login is not None and may_request(login.grant, "GET", url),
        may_post=lambda url: login is not None and may_request(login.grant, "POST", url),
        path=request.url.path,
        asked=request.query_params,
        notice=notice,
        store=request.path_params.get("store"),
        has_users=getattr(request.state, "has_users", False),
        reader=reader,
        narrowing={} if reader is None or reader.all_users else {"user": reader.user or ""},
        **values,
    )
    response = HTMLResponse(page, status, _HEADERS)
    if notice:
        response.delete_cookie(_NOTICE_COOKIE)
    return response


def with_query(path: str, request: Request) -> str:
    return f"{path}?{request.query_params}" if request.query_params else path


def redirect(location: str, notice: str = "") -> Response:
    """End an action by redirecting to a page, which shows the notice once."""
    response = RedirectResponse(location, 303)
    if notice:
        response.set_cookie(_NOTICE_COOKIE, quote(notice[:300]), max_age=30, httponly=True, samesite="strict")
    return response


def error_page(request: Request, status: int, message: str) -> HTMLResponse:
    return render(request, "problem.html", status, status_code=status, message=message)


def is_acceptable_form(request: Request) -> bool:
    """Whether the form comes from this site and is within the size limit."""
    length = request.headers.get("content-length", "")
    own = request.headers.get("sec-fetch-site", "same-origin") in ("same-origin", "none")
    return own and length.isdecimal() and int(length) <= _FORM_BYTES


async def _refusal(request: Request, requirement: Requirement) -> Response | None:
    login = request.state.login = await check_credentials(
        current_login, request.app.state.client.settings, request
    )
    if login is None:
        # Still encoded, since a user's name in the path may hold "?" or "/".
        raw_path = request.scope.get("raw_path")  # ASGI makes it optional.
        path = raw_path.decode("latin-1") if raw_path else quote(request.scope["path"])
        wanted = with_query(path, request) if request.method == "GET" else ""
        return render(request, "sign_in.html", 401, wanted=wanted)
    request.state.grant = login.grant
    store = store_name(request.path_params["store"]) if "store" in request.path_params else None
    if not requirement.is_met_by(login.grant, store):
        which = "that" if store else "a" if requirement.any_store else "every"
        return error_page(
            request, 403, f"This needs a token with {requirement.level} access to {which} store."
        )
    if request.method == "POST":
        own = is_acceptable_form(request)
        sent = (await request.form()).get("csrf") if own else None
        if not own or (login.csrf and not matches_secret(sent, login.csrf)):
            return error_page(
                request, 403, "That form did not come from this dashboard. Reload the page and try again."
            )
    return None


def _require_known_parameters(request: Request, known: set[str]) -> None:
    """A misspelt `user` must not show everyone's data as if it were one user's."""
    for name in request.query_params:
        if name not in known:
            takes = ", ".join(sorted(known)) or "none"
            raise InvalidInput(f"This page has no parameter {shown_name(name)}. It takes {takes}.")


def status_of(error: AfterturnError) -> int:
    if isinstance(error, DatabaseUnavailable):
        return 503
    return 404 if isinstance(error, NotFound) else 422 if isinstance(error, InvalidInput) else 409


def duration(seconds: float) -> str:
    """A rounded duration in the largest unit that fits, such as "3 min"."""
    for size, unit in ((86400, "d"), (3600, "h"), (60, "min"), (1, "s")):
        if seconds >= size * (2 if size > 1 else 1):
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 0) * 1000:.0f} ms"


def _cut(text: str, limit: int = 300) -> str:
    """Truncate even within a word. Jinja's `truncate` would drop a whole URL or Chinese paragraph."""
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def _as_datetime(when: datetime | float) -> datetime:
    return when if isinstance(when, datetime) else datetime.fromtimestamp(when, UTC)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(FOLDER / "templates"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.tests["from_users"] = is_from_users
_TEMPLATES.filters |= {
    "owner": owner_label,
    "number": lambda value: f"{value:,.0f}",
    "counted": counted,
    "cut": _cut,
    "message_ref": lambda cited: message_ref(message_key(cited)),
    "span": duration,
    "ago": lambda when: (
        f"{duration(max(time.time() - _as_datetime(when).timestamp(), 1))} ago" if when else ""
    ),
    "day": lambda when: f"{_as_datetime(when):%Y-%m-%d}" if when else "",
    "moment": lambda when: f"{_as_datetime(when).astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC" if when else "",
}
