"""Who is reading a store, and what the store says about its users and their sessions."""

from typing import Literal

from afterturn.contracts.base import Contract, Moment
from afterturn.contracts.retention import Retention

Sharing = Literal["private", "team"]
"""In a private store each user has a memory of their own. In a team's store there is one for all."""


class Reader(Contract):
    """The scope of a read: one user, all users or, with neither, only data that has no user."""

    user: str | None = None
    all_users: bool = False


ALL_USERS = Reader(all_users=True)


class UserSummary(Contract):
    user: str
    memories: int
    """The active ones."""
    sessions: int
    last_seen: Moment | None
    """The time of their latest message. None if only hand-written files name them."""


class SessionSummary(Contract):
    session: str
    user: str | None
    messages: int
    memories: int
    """The active ones that cite it."""
    first_at: Moment
    last_at: Moment


class StoreSummary(Retention):
    store: str
    sharing: Sharing
    memories: int
    """The active ones."""
    sessions: int
    users: int
