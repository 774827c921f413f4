"""Signing in and out, and the files that pages load."""

import re

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse

from afterturn.pipeline.ledger.tokens import token_hash
from afterturn.workers.web.dashboard.login_sessions import (
    VISIT_SECONDS,
    cookie_for,
    cookie_name,
    operator_grant,
)
from afterturn.workers.web.dashboard.pages import FOLDER, done, is_small_own_form, pages, render

_OWN_PAGE = re.compile(r"/(?:stores|events|dead)[\w./%?=&+~-]*", re.ASCII)

open_to_all = APIRouter(include_in_schema=False)
signed_in = pages("read")


@open_to_all.post("/sign-in")
async def sign_in(request: Request) -> Response:
    settings = request.app.state.client.settings
    form = dict(await request.form()) if is_small_own_form(request) else {}
    token, wanted = str(form.get("token", "")), str(form.get("next", ""))
    if (grant := operator_grant(settings, token_hash(token))) is None:
        return render(request, "sign_in.html", 401, refused=bool(form), wanted=wanted)
    response = done(wanted if _OWN_PAGE.fullmatch(wanted) else "/" if grant.stores is None else "/stores")
    secure = request.url.scheme == "https"
    response.set_cookie(
        cookie_name(request),
        cookie_for(settings, token),
        VISIT_SECONDS,
        secure=secure,
        httponly=True,
        samesite="strict",
    )
    return response


@signed_in.post("/sign-out")
def sign_out(request: Request) -> Response:
    response = done("/")
    response.delete_cookie(cookie_name(request))
    return response


@open_to_all.get("/static/{name}")
def static(name: str) -> Response:
    """The sign-in page needs these too, and they hold nothing of a user's."""
    for path in (FOLDER / "static").iterdir():
        if path.name == name:
            return FileResponse(path)
    raise HTTPException(404)


ROUTERS = (open_to_all, signed_in)
