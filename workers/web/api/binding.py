"""Making a token that is bound to a user act as that user, whatever its request says."""

from collections.abc import Collection
from typing import Any

from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.fields import Json, parse_name
from afterturn.pipeline.ledger.tokens import Grant, Level

_USER_LEVEL = "x-user-token-level"
_CROSS_USER_FLAGS = ("all_users", "shared", "everything")
"""The flags that make a request reach further than one user's data."""
_FLAG = TypeAdapter(bool)


class OtherUser(InvalidInput):
    """A bound token asked for another user's data. It has its own error code, since a retry cannot succeed."""


def open_to_users(level: Level) -> dict[str, Any]:
    """A route's `openapi_extra`, which lets bound tokens of this level in. Every other route is closed to them.

    If the route takes `user`, it gets the token's. If not, it must keep to `grant.user` by itself.
    """
    return {_USER_LEVEL: level}


def level_for_users(route: APIRoute) -> Level | None:
    """None if the route is closed to bound tokens."""
    level: Level | None = (route.openapi_extra or {}).get(_USER_LEVEL)
    return level


def bind_to_user(fields: Json, known: Collection[str], grant: Grant | None) -> Json:
    """Set `user` to the token's user, if the route takes one. `fields` must have their canonical names."""
    if grant is None or grant.user is None or "user" not in known:
        return fields
    named = parse_name(fields.get("user"), "user") or ""
    if named.strip() and named != grant.user:
        raise OtherUser("this token is bound to one user, and may not name another")
    for flag in _CROSS_USER_FLAGS:
        if _is_set(fields, flag):
            raise OtherUser(f"this token is bound to one user, and may not set {flag}")
    # Erasing by name would reach messages that have no user.
    imposed = {"user": grant.user, "by_name": False}
    return fields | {field: value for field, value in imposed.items() if field in known}


def _is_set(fields: Json, flag: str) -> bool:
    """Parse a flag as the routes do, which also accept "true", "yes" and 1."""
    try:
        return fields.get(flag) is not None and _FLAG.validate_python(fields[flag])
    except ValidationError:
        raise InvalidInput(f"{flag} must be true or false") from None
