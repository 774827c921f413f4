"""How the commands and the dashboard name the owner of a memory, a message or a skill."""

from afterturn.contracts.memories import Memory
from afterturn.contracts.results import Item
from afterturn.contracts.skills import Owner, Skill
from afterturn.pipeline.store.ownership import UNATTRIBUTED, Owned

NO_USER = "no user"
SHARED = "shared"


def owner_label(item: Owned | Item | Skill | Owner) -> str:
    """A name always follows a word of ours, so that a user who is called "shared" cannot pass for that."""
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
    """Whether an owner is one that a store without users never has."""
    return label not in (NO_USER, SHARED)
