"""Selecting the messages and outcomes to erase. Sessions are given by name, which several users may share."""

from collections.abc import Callable, Iterator, Sequence

from afterturn.contracts.erasure import Target
from afterturn.contracts.events import Source, SourceOutcome
from afterturn.contracts.memories import Evidence
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.layout import message_key
from afterturn.pipeline.store.ownership import NOBODY, owner_of
from afterturn.pipeline.store.queries import personal_data

Item = Source | SourceOutcome


def sessions_to_search(catalog: Catalog, target: Target, evidence: Sequence[Evidence]) -> set[str]:
    """The sessions to look through. `evidence` points at the target message, or is that of the target memory."""
    if target.session:
        return {target.session}
    if target.is_single_item:
        return {cited.session for cited in evidence}
    return personal_data.session_names(catalog, target)


def select(items: Sequence[Item], target: Target, evidence: Sequence[Evidence]) -> list[Item]:
    """The items to erase, out of all under one session name, in their order."""
    if target.is_single_item:
        cited = set(map(message_key, evidence))
        return list(_with_replies(items, lambda source: message_key(source) in cited))
    if not target.user:
        return list(items)
    to_erase = [
        *_of_user(items, target.user, is_operator=target.by_name),
        *(_of_speaker(items, target.user) if target.by_name else ()),
    ]
    chosen = set(map(id, to_erase))
    return [item for item in items if id(item) in chosen]


def _of_user(items: Sequence[Item], user: str, *, is_operator: bool) -> list[Item]:
    """The user's items, and those without a user that may be theirs, unless they were shared."""
    if not (own := [item for item in items if item.user == user]):
        return []
    if is_operator and all(item.user in (None, user) for item in items):
        # What came before the session's one user spoke would have been theirs, had it come later.
        # A user's own token may not do this, or it could join any session without a user and erase it.
        return [*own, *(item for item in items if not (item.user or item.shared))]
    # Otherwise: what is unattributed, and copies that a host sent before it began to name the user.
    said = {(item.role, item.content) for item in own if isinstance(item, Source) and item.content}
    userless = [item for item in items if owner_of(item) == NOBODY]
    copies = _with_replies(userless, lambda source: (source.role, source.content) in said)
    return [*own, *(item for item in items if item.unattributed and not item.shared), *copies]


def _of_speaker(items: Sequence[Item], name: str) -> list[Item]:
    """Among items without a user: that speaker's messages, and everything that no other person said."""
    userless = [item for item in items if not item.user]

    def speaks(item: Item) -> bool:
        # A tool's result bears the tool's name.
        return isinstance(item, Source) and item.name == name and item.role in ("user", "assistant")

    def impersonal(item: Item) -> bool:
        return not item.shared and not (isinstance(item, Source) and item.role == "user")

    if not any(map(speaks, userless)):
        return []
    return [item for item in userless if speaks(item) or impersonal(item)]


def _with_replies(items: Sequence[Item], wanted: Callable[[Source], bool]) -> Iterator[Source]:
    """The wanted messages with the replies to them, which tend to repeat their words."""
    replying: dict[str | None, bool] = {}
    for item in items:
        if isinstance(item, Source):
            if item.role == "user":
                replying[item.user] = wanted(item) and not item.aside
            if replying.get(item.user) or wanted(item):
                yield item
