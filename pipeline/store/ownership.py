"""Who may see what. Every read, prompt, merge and dream gets its `View` from this module.

| A read that names | Gets                                         |
|-------------------|----------------------------------------------|
| A user            | That user's, and what was shared on purpose  |
| No user           | What has no user                             |
| All users         | Everything                                   |

In a team's store every read gets everything. The index files each row under `owner_of` its content, and a
`Catalog` with a view hides the other owners' rows from every query, so no caller has a filter to forget.
"""

from collections.abc import Collection
from dataclasses import dataclass

from afterturn.contracts.changes import Dropped
from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.events import Source, SourceOutcome
from afterturn.contracts.memories import Evidence, Memory
from afterturn.contracts.skills import Owner
from afterturn.contracts.users import Reader, Sharing
from afterturn.pipeline.events import fields

Owned = Source | SourceOutcome | Evidence | Dropped | Memory | Owner

NOBODY = "nobody"
SHARED = "shared"
SHARED_BY_A_USER = "shared by a user"
UNATTRIBUTED = "unattributed"
"""Some user's words, but it is not known whose, or they are several users'. Only `all_users` gets them."""
_ALL_SHARED = (SHARED, SHARED_BY_A_USER)


@dataclass(frozen=True)
class View:
    """A part of a store."""

    owners: tuple[str, ...] | None = None
    """None for the whole store."""

    def sees(self, item: Owned) -> bool:
        return self.owners is None or owner_of(item) in self.owners


EVERYTHING = View()
WITHOUT_USER = View((NOBODY, SHARED))
_ONLY_SHARED = View(_ALL_SHARED)


def owner_of(item: Owned) -> str:
    if item.shared:
        return SHARED_BY_A_USER if item.user else SHARED
    if item.user:
        return _user(item.user)
    if isinstance(item, Memory):
        from_users = any(cited.user or cited.unattributed for cited in item.sources)
        return UNATTRIBUTED if from_users else NOBODY
    return UNATTRIBUTED if item.unattributed else NOBODY


def read_reader(user: object = None, all_users: object = False) -> Reader:
    """A blank user, as from a variable that is not set, is no user. It never means all of them."""
    if all_users is not None and not isinstance(all_users, bool):
        raise InvalidInput("all_users must be true or false")
    if all_users and user is not None:
        raise InvalidInput("give either user or all_users, not both")
    return Reader(user=fields.parse_name(user, "user"), all_users=bool(all_users))


def for_reader(reader: Reader, sharing: Sharing) -> View:
    if reader.all_users or sharing == "team":
        return EVERYTHING
    return View((_user(reader.user), *_ALL_SHARED)) if reader.user else WITHOUT_USER


def for_context(item: Owned, sharing: Sharing) -> View:
    """What a reasoner may be shown beside `item`: only what everyone who gets the result may see."""
    if sharing == "team":
        return EVERYTHING
    if item.shared or owner_of(item) == UNATTRIBUTED:
        return _ONLY_SHARED
    return for_reader(Reader(user=item.user), sharing)


def for_changes(item: Owned, sharing: Sharing) -> View:
    """The memories that `item` may confirm, replace, correct or be merged with.

    What has no user and what was shared with no user go together, so that in a store without users
    `remember` and the conversation update each other. Users never see the effect: see `Catalog.as_seen`.
    """
    if sharing == "team":
        return EVERYTHING
    owner = owner_of(item)
    return _CHANGEABLE.get(owner) or View((owner,))


_CHANGEABLE = {
    NOBODY: WITHOUT_USER,
    SHARED: View((NOBODY, *_ALL_SHARED)),
    SHARED_BY_A_USER: _ONLY_SHARED,
    UNATTRIBUTED: View(()),
}


def may_take_back(user: str | None, memory: Memory, sharing: Sharing) -> bool:
    """In a team's store anyone's statement may replace a memory, but only its author may forget or rewrite it.

    A private store needs no such rule, because its views keep a user from the others' memories.
    """
    author = memory.user or next((cited.user for cited in memory.sources), None)
    return sharing != "team" or user is None or user == author


def session_owner(session_users: Collection[str | None]) -> tuple[str | None, bool]:
    """For what names no user: the user that it takes from its session, and whether it is unattributed.

    `session_users` are those who have a session of that name. None among them is a user who was erased.
    """
    user = next(iter(session_users)) if len(session_users) == 1 else None
    return user, bool(session_users) and user is None


def sole_user(sources: Collection[Evidence]) -> str | None:
    """The user whose messages these all are."""
    users = {cited.user for cited in sources}
    return users.pop() if len(users) == 1 else None


def with_sources(memory: Memory, sources: list[Evidence]) -> Memory:
    """The memory with more evidence. Once that is several users', the memory is no one user's."""
    gains_a_user = memory.user and any(
        cited.user != memory.user and cited not in memory.sources for cited in sources
    )
    return memory.but(sources=sources, user=None if gains_a_user else memory.user)


def with_owner(memory: Memory) -> Memory:
    """A memory as its file was read, with the owner that the file implies where it names none."""
    if memory.user:
        return memory
    if memory.sources:
        return memory.but(user=user) if (user := sole_user(memory.sources)) else memory
    by_hand = memory.origin == "written" and "shared" not in memory.model_fields_set
    return memory.but(shared=True) if by_hand else memory


def _user(name: str) -> str:
    return f"user:{name}"
