"""Signing in and out, and the files that pages load."""

import re
from collections.abc import Mapping

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from afterturn.pipeline.ledger.tokens import token_hash
from afterturn.workers.web.dashboard.login_sessions import (
    LOGIN_SECONDS,
    cookie_name,
    current_login,
    end_login,
    operator_grant,
    start_login,
)
from afterturn.workers.web.dashboard.pages import FOLDER, is_acceptable_form, pages, redirect, render

_OWN_PAGE = re.compile(r"/(?:stores|events|dead)[\w./%?=&+~-]*", re.ASCII)
"""Where a sign-in may redirect to. Anything else could be another site."""

open_to_all = APIRouter(include_in_schema=False)
signed_in = pages("read", any_store=True)


@open_to_all.post("/sign-in")
async def sign_in(request: Request) -> Response:
    form = dict(await request.form()) if is_acceptable_form(request) else {}
    return await run_in_threadpool(_answer_sign_in, request, form)


def _answer_sign_in(request: Request, form: Mapping[str, object]) -> Response:
    settings = request.app.state.client.settings
    token, wanted = str(form.get("token", "")), str(form.get("next", ""))
    if (grant := operator_grant(settings, token_hash(token))) is None:
        return render(request, "sign_in.html", 401, refused=bool(form), wanted=wanted)
    # The new cookie takes the place of an earlier one, which could then never be signed out.
    if earlier := current_login(settings, request):
        end_login(settings, earlier)
    response = redirect(wanted if _OWN_PAGE.fullmatch(wanted) else "/" if grant.stores is None else "/stores")
    secure = request.url.scheme == "https"
    response.set_cookie(
        cookie_name(request),
        start_login(settings, token),
        LOGIN_SECONDS,
        secure=secure,
        httponly=True,
        samesite="strict",
    )
    return response


@signed_in.post("/sign-out")
def sign_out(request: Request) -> Response:
    end_login(request.app.state.client.settings, request.state.login)
    response = redirect("/")
    response.delete_cookie(cookie_name(request))
    return response


@open_to_all.get("/static/{name}")
def static(name: str) -> Response:
    """Serve a static file without a login: the sign-in page needs them, and they hold no user data."""
    for path in (FOLDER / "static").iterdir():
        if path.name == name:
            return FileResponse(path)
    raise HTTPException(404)


ROUTERS = (open_to_all, signed_in)
