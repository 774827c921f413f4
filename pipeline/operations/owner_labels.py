"""How the commands and the dashboard name the owner of a memory, a message or a skill."""

from afterturn.contracts.memories import Memory
from afterturn.contracts.results import Item
from afterturn.contracts.skills import Owner, Skill
from afterturn.pipeline.store.ownership import UNATTRIBUTED, Owned

NO_USER = "no user"
SHARED = "shared"


def owner_label(item: Owned | Item | Skill | Owner) -> str:
    """A user's name always gets a prefix, so that a user called "shared" cannot be mistaken for that label."""
    if item.user:
        return f"{'shared by' if item.shared else 'user'} {' '.join(item.user.split())}"
    if item.shared:
        return SHARED
    if isinstance(item, Memory | Item):
        unattributed = any(cited.user or cited.unattributed for cited in item.sources)
    else:
        unattributed = not isinstance(item, Skill) and item.unattributed
    return UNATTRIBUTED if unattributed else NO_USER


def is_from_users(label: str) -> bool:
    """Whether the label can only occur in a store that has users."""
    return label not in (NO_USER, SHARED)
