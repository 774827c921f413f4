"""Dashboard logins. The cookie holds only the token's hash and an expiry, signed with the admin token."""

import hashlib
import hmac
import time
from dataclasses import dataclass

from fastapi import Request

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


def cookie_name(request: Request) -> str:
    """The name includes the port, because browsers share cookies between the ports of one host."""
    return f"afterturn-{request.url.port or 0}"


def cookie_for(settings: Settings, token: str) -> str:
    claim = f"{tokens.token_hash(token)}.{int(time.time()) + LOGIN_SECONDS}"
    return f"{claim}.{_signature(settings, claim)}"


def current_login(settings: Settings, request: Request) -> Login | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        grant = operator_grant(settings, tokens.token_hash(token))
        return Login(grant, None) if grant else None
    claim, _, signature = request.cookies.get(cookie_name(request), "").rpartition(".")
    if not matches_secret(signature, _signature(settings, claim)):
        return None
    hashed, _, end = claim.partition(".")
    grant = operator_grant(settings, hashed) if time.time() < int(end) else None
    return Login(grant, _signature(settings, f"csrf {claim}")) if grant else None


def operator_grant(settings: Settings, hashed: str) -> Grant | None:
    """The pages show every user's data, so a token that is bound to one user opens none of them."""
    grant = tokens.grant_of(settings, hashed)
    return grant if grant and grant.user is None else None


def matches_secret(sent: object, expected: str) -> bool:
    """Compare in constant time."""
    return hmac.compare_digest(str(sent).encode(errors="replace"), expected.encode())


def _signature(settings: Settings, claim: str) -> str:
    return hmac.new(
        tokens.admin_token(settings).encode(), claim.encode(errors="replace"), hashlib.sha256
    ).hexdigest()
