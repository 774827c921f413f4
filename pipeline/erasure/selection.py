"""Which messages and outcomes an erasure takes."""

from collections.abc import Iterator, Sequence, Set

from afterturn.contracts.erasure import Target
from afterturn.contracts.events import Source, SourceOutcome
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.layout import MessageKey, message_key

Item = Source | SourceOutcome

_SESSIONS = """
SELECT json_extract(body, '$.session') FROM messages
WHERE ?1 OR coalesce(user, json_extract(body, '$.name')) = ?2 GROUP BY session
UNION SELECT json_extract(body, '$.session') FROM outcomes WHERE ?1 OR json_extract(body, '$.user') = ?2
"""


def held_sessions(catalog: Catalog, target: Target, cited: Set[MessageKey]) -> set[str]:
    """The sessions to look through. `cited` is the evidence of a memory that is the target."""
    if target.session:
        return {target.session}
    if target.memory:
        sql = "SELECT json_extract(body, '$.session') FROM messages WHERE session = ? AND id = ?"
        return {row[0] for key in cited for row in catalog.query(sql, *key)}
    return {row[0] for row in catalog.query(_SESSIONS, target.everything, target.user)}


def select(items: Sequence[Item], target: Target, cited: Set[MessageKey]) -> list[Item]:
    """Of one session's items, in order, those that go."""
    if target.user:
        items = _of_user(items, target.user, target.by_name)
    if target.memory:
        return list(_turns(items, cited))
    return list(items)


def _of_user(items: Sequence[Item], user: str, by_name: bool) -> list[Item]:
    def owner(item: Item) -> str | None:
        if item.user or not by_name or isinstance(item, SourceOutcome):
            return item.user
        # A tool's result bears the tool's name.
        return item.name if item.role == "user" or (item.role, item.name) == ("assistant", user) else None

    def spoken(item: Item) -> bool:
        return isinstance(item, Source) and item.role == "user"

    if all(owner(item) != user for item in items):
        return []
    return [item for item in items if owner(item) == user or not (owner(item) or spoken(item))]


def _turns(items: Sequence[Item], cited: Set[MessageKey]) -> Iterator[Source]:
    """The cited messages with the replies to them, which tend to repeat their words."""
    replying = False
    for item in items:
        if isinstance(item, Source):
            if item.role == "user":
                replying = message_key(item) in cited and not item.aside
            if replying or message_key(item) in cited:
                yield item
