"""The format of API tokens. Standard library only: the hook imports this."""

import re
import secrets

from afterturn.pipeline.home.ids import digest

_BOUND = re.compile(r"aftu_([0-9a-f]+)_")


def new_token(user: str | None = None) -> str:
    """Generate a token. One bound to a user starts with a tag that all of that user's tokens share."""
    prefix = "aft" if user is None else f"aftu_{digest('token', user)}"
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def user_tag(token: str | None) -> str:
    """The tag by which a client can tell that two tokens act for one user. Empty for an unbound token.

    The tag grants nothing: a server looks up a token's user in its own records.
    """
    found = _BOUND.match((token or "").strip())
    return found[1] if found else ""
