"""Finding the user and the session in the objects that an application passes to a run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from uuid import UUID

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.fields import parse_name, user_name

_USER_FIELDS = ("user_id", "userId", "user")
_SESSION_FIELDS = (
    "session_id",
    "sessionId",
    "thread_id",
    "threadId",
    "conversation_id",
    "conversationId",
    "session",
)


def as_id(value: object) -> object:
    """Applications often hold ids as UUIDs, which events take as text."""
    return str(value) if isinstance(value, UUID) else value


def find_user(sources: Sequence[object], fixed: object = None) -> str | None:
    """The one user that the sources name. Raises if they name two, since either choice could be the wrong one."""
    users = {user_name(value) for value in [*_ids(sources, _USER_FIELDS), as_id(fixed)] if value is not None}
    if len(users) > 1:
        raise InvalidInput("the run names more than one user; pass user= a function that picks the right one")
    return users.pop() if users else None


def find_session(sources: Sequence[object]) -> str | None:
    """The first session that the sources name."""
    return parse_name(next(_ids(sources, _SESSION_FIELDS), None), "session")


def _ids(sources: Iterable[object], fields: Sequence[str]) -> Iterator[object]:
    for source in sources:
        for field in fields:
            value = _field(source, field)
            # `user` may be a record with an id, and `session` a database connection, which has none.
            candidates = (value, _field(value, "id"), _field(value, f"{field}_id"))
            yield from [as_id(found) for found in candidates if isinstance(found, str | int | UUID)][:1]


def _field(source: object, name: str) -> object:
    return source.get(name) if isinstance(source, Mapping) else getattr(source, name, None)
