"""Reading what an erasure is asked to take. A mistake here would erase too much, so nothing is guessed."""

from afterturn.contracts.erasure import Target
from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.client import fields


def read_target(session: str | None, user: str | None, memory: str | None, everything: bool) -> Target:
    chosen = (session is not None) + (memory is not None) + (everything is True)
    if chosen > 1 or (everything is True and user is not None) or (not chosen and user is None):
        raise InvalidInput(
            "say what to erase: exactly one of a session, a user, a memory or everything; "
            "a user may also narrow a session or a memory"
        )
    return Target(
        session=given_name(session, "session"),
        user=given_name(user, "user"),
        memory=given_name(memory, "memory"),
        everything=everything is True,
    )


def given_name(value: object, field: str) -> str | None:
    """A name that narrows an operation, read as an event's is, so that it means here what it meant there.

    A blank one, as from an unset variable, is refused: taking it for none would widen the operation.
    """
    if value is None:
        return None
    if not ((name := fields.name(value, field)) and name.strip()):
        raise InvalidInput(f"the {field} is empty")
    return name
