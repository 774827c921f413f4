"""Validating the target of an erasure or a revert. A mistake would remove too much, so nothing is guessed."""

from collections.abc import Iterable

from afterturn.contracts.erasure import Target
from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events import fields
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.queries.personal_data import users_of_session


def read_target(
    session: str | None, user: str | None, memory: str | None, message: str | None, everything: bool
) -> Target:
    chosen = (session is not None) + (memory is not None) + (message is not None) + (everything is True)
    if chosen > 1 or (everything is True and user is not None) or (not chosen and user is None):
        raise InvalidInput(
            "say what to erase: exactly one of a session, a user, a memory, a message or everything; "
            "a user may also narrow a session, a memory or a message"
        )
    return Target(
        session=given_name(session, "session"),
        user=given_name(user, "user"),
        memory=given_name(memory, "memory"),
        message=given_name(message, "message"),
        everything=everything is True,
    )


def given_name(value: object, field: str) -> str | None:
    """Normalise a name or an id in the same way as an event's.

    A blank name, as from an unset variable, is refused: treating it as absent would widen the operation.
    """
    if value is None:
        return None
    if not ((name := fields.parse_name(value, field)) and name.strip()):
        raise InvalidInput(f"the {field} is empty")
    return name


def require_one_user(catalog: Catalog, session: str, waiting: Iterable[str | None] = ()) -> None:
    """Refuse a session name that several users share. `waiting` are the users of its events in the outbox."""
    if len({*users_of_session(catalog, session), *filter(None, waiting)}) > 1:
        raise InvalidInput(
            "several users have a session of that name, so nothing was changed; say whose with user (--user)"
        )
