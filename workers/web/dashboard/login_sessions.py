"""Dashboard logins. The cookie holds only the token's hash and the login's id, signed with the admin token.

A login lasts while an empty document named by its id exists, so signing out takes effect everywhere, for good.
"""

import hashlib
import hmac
import secrets
import time
from dataclasses import dataclass

from fastapi import Request

from afterturn.pipeline.home.documents import documents_of
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger import tokens
from afterturn.pipeline.ledger.tokens import Grant

LOGIN_SECONDS = 12 * 3600
"""A login lasts for a working day."""


@dataclass(frozen=True)
class Login:
    grant: Grant
    csrf: str | None
    """The value that its forms must send back. None for a bearer token, which no browser sends by itself."""
    id: str | None = None
    """Its expiry, a hyphen and a random part. None for a bearer token."""


def cookie_name(request: Request) -> str:
    """The name includes the port, because browsers share cookies between the ports of one host."""
    return f"afterturn-{request.url.port or 0}"


def start_login(settings: Settings, token: str) -> str:
    """Returns the cookie's value. Expired logins are removed on the way."""
    login_id = f"{int(time.time()) + LOGIN_SECONDS}-{secrets.token_hex(16)}"
    logins = documents_of(settings, "logins")
    logins.delete([*filter(_has_expired, logins.read_all())])
    logins.write(login_id, b"")
    claim = f"{tokens.token_hash(token)}.{login_id}"
    return f"{claim}.{_signature(settings, claim)}"


def end_login(settings: Settings, login: Login) -> None:
    if login.id:
        documents_of(settings, "logins").delete([login.id])


def current_login(settings: Settings, request: Request) -> Login | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        grant = operator_grant(settings, tokens.token_hash(token))
        return Login(grant, None) if grant else None
    claim, _, signature = request.cookies.get(cookie_name(request), "").rpartition(".")
    if not matches_secret(signature, _signature(settings, claim)):
        return None
    hashed, _, login_id = claim.partition(".")
    if not login_id or _has_expired(login_id) or documents_of(settings, "logins").read(login_id) is None:
        return None
    grant = operator_grant(settings, hashed)
    return Login(grant, _signature(settings, f"csrf {claim}"), login_id) if grant else None


def operator_grant(settings: Settings, hashed: str) -> Grant | None:
    """The pages show every user's data, so a token that is bound to one user opens none of them."""
    grant = tokens.grant_of(settings, hashed)
    return grant if grant and grant.user is None else None


def matches_secret(sent: object, expected: str) -> bool:
    """Compare in constant time."""
    return hmac.compare_digest(str(sent).encode(errors="replace"), expected.encode())


def _has_expired(login_id: str) -> bool:
    end = login_id.partition("-")[0]
    return end.isdecimal() and int(end) <= time.time()


def _signature(settings: Settings, claim: str) -> str:
    return hmac.new(
        tokens.admin_token(settings).encode(), claim.encode(errors="replace"), hashlib.sha256
    ).hexdigest()
