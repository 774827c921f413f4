"""Finding the sessions and users to write about, and what to write from."""

from collections.abc import Iterator
from datetime import datetime

from afterturn.contracts.events import Source
from afterturn.contracts.memories import Memory
from afterturn.pipeline.store.catalog import ACTIVE, Catalog
from afterturn.pipeline.store.layout import name_key, session_key

Session = tuple[str | None, str]
"""A user, and the name of their session."""

_DIALOGUE = "role IN ('user', 'assistant') AND NOT planted AND fingerprint != ''"
"""Leaves out system prompts, tools' results, planted instructions and what was told to `remember`."""


def sessions_with_messages_after(catalog: Catalog, commit: int) -> list[Session]:
    """The most recently active first. With 0, all sessions."""
    row = catalog.query("SELECT at FROM commits WHERE number = ?", commit).fetchone()
    sql = (
        "SELECT user, json_extract(body, '$.session') FROM messages WHERE number IN "
        "(SELECT max(number) FROM messages WHERE stored > ? GROUP BY session) ORDER BY at DESC, number DESC"
    )
    since = datetime.fromisoformat(row[0]).timestamp() if row else 0
    return [(user, name) for user, name in catalog.query(sql, since)]


def dialogue_from(catalog: Catalog, user: str | None, session: str, place: int) -> Iterator[Source]:
    sql = f"SELECT body FROM messages WHERE session = ? AND place >= ? AND {_DIALOGUE} ORDER BY place"
    for (body,) in catalog.query(sql, session_key(session, user), place).fetchall():
        yield Source.model_validate_json(body)


def profile_memories(catalog: Catalog, user: str | None, limit: int) -> list[Memory]:
    """The user's facts and events: those that matter most, and then the newest."""
    whose = "user = ?" if user else "+user IS ?"
    where = (
        f"{whose} AND {ACTIVE} AND kind IN ('fact', 'event') "
        "ORDER BY importance DESC, kind = 'fact' DESC, valid_from DESC, id LIMIT ?"
    )
    return list(catalog.memories(where, user, limit))


def users_of_session(catalog: Catalog, session: str) -> list[str | None]:
    """Those whose session of this name the catalog shows. None stands for messages without a user."""
    sql = "SELECT DISTINCT user FROM messages WHERE name = ? ORDER BY user"
    return [user for (user,) in catalog.query(sql, name_key(session))]


def has_erasure_after(catalog: Catalog, commit: int) -> bool:
    return (
        catalog.query("SELECT 1 FROM commits WHERE number > ? AND stage = 'erase'", commit).fetchone()
        is not None
    )


def has_commit_after(catalog: Catalog, commit: int) -> bool:
    """Other than a dream's."""
    return (
        catalog.query("SELECT 1 FROM commits WHERE number > ? AND stage != 'dream'", commit).fetchone()
        is not None
    )
