"""The change feed, and the webhooks that deliver it. Both carry ids, and never a memory's text."""

from typing import Literal

from pydantic import Field

from afterturn.contracts.base import Contract, Moment

FEED_ITEMS = 1_000
"""The most items that one poll returns."""

ChangeType = Literal[
    "added",
    "updated",
    "retired",
    "erased",
    "skill_added",
    "skill_updated",
    "skill_retired",
    "skill_erased",
    "skill_staged",
    "skill_rejected",
]


class FeedEntry(Contract):
    """What one commit did to one memory or skill, as the store keeps it."""

    type: ChangeType
    memory: str | None = None
    skill: str | None = None
    user: str | None = None
    owner: str
    """Who may see it: see `store/ownership.py`. After an erasure, a salted hash stands for a user."""
    owner_only: bool = False
    """It tells a former owner that the memory is no longer theirs. A read of the whole store leaves it out."""


class FeedItem(Contract):
    type: ChangeType
    memory: str | None
    """The memory's id. None for a skill."""
    skill: str | None
    """The skill's name. None for a memory, and once the skill is erased."""
    user: str | None
    """None if it has no user, and once it is erased."""
    commit: str
    at: Moment
    cursor: str
    """Poll with it to get the items after this one."""


class Feed(Contract):
    items: list[FeedItem]
    """Oldest first."""
    cursor: str
    """Send it back to get what follows, now or later."""
    more: bool = False
    """Further items are already waiting."""
    warnings: list[str] = Field(default_factory=list)


class Webhook(Contract):
    """A webhook as lists show it, without its secret."""

    id: str
    store: str
    url: str
    """With `***` for its credentials and its query string."""
    created_at: Moment
    problem: str | None = None
    """Why the last delivery failed, if it did."""


class NewWebhook(Webhook):
    secret: str = Field(repr=False)
    """The key that signs its requests. It is shown only once."""
