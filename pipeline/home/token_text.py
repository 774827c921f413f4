"""How a token is written. Standard library only, so that a hook may import this."""

import re
import secrets

from afterturn.pipeline.home.ids import digest

_BOUND = re.compile(r"aftu_([0-9a-f]+)_")


def new_token(user: str | None = None) -> str:
    """One that is bound to a user starts with a tag, which is the same in all of that user's tokens."""
    prefix = "aft" if user is None else f"aftu_{digest('token', user)}"
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def user_tag(token: str | None) -> str:
    """Tells a client whether two tokens act for the same user. Empty for a token that is bound to none.

    It grants nothing: a server takes a token's user from its own records.
    """
    found = _BOUND.match((token or "").strip())
    return found[1] if found else ""
