"""A store's users and their sessions."""

import json
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime

from afterturn.contracts.events import Source
from afterturn.contracts.users import SessionSummary, StoreSummary, UserSummary
from afterturn.pipeline.store.catalog import ACTIVE, IN_LIST, Catalog
from afterturn.pipeline.store.ownership import WITHOUT_USER, session_owner
from afterturn.pipeline.store.retention import read_retention
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.tombstones import Tombstones

_LEFT_OUT = (
    "this store holds users' data, which a read that names no user leaves out; "
    "name a user (user, --user), or ask for everyone's (all_users, --all-users)"
)


def left_out_warning(seen: Store) -> str | None:
    """What to tell a reader who named no user, if the store has users. `seen` is from `Store.seen_by`."""
    return _LEFT_OUT if seen.catalog.view == WITHOUT_USER and seen.catalog.has_users() else None


def session_users(catalog: Catalog, session: str, known: Collection[str] = ()) -> set[str | None]:
    """Who has a session of this name, with `known` added. None stands for users whose messages were erased."""
    users = {*catalog.session_users(session), *known}
    return {*users, None} if Tombstones(catalog).of_other_users(session, users) else {*users}


def in_session(store: Store, source: Source, waiting_users: Collection[str]) -> Source:
    """A statement made to afterturn itself, with its session's user if it names none.

    `waiting_users` are those whose events for the session have not reached the store yet.
    """
    if source.user:
        return source
    users: set[str | None] = {*waiting_users}
    if store.exists():
        store.refresh()
        users = session_users(store.catalog, source.session, waiting_users)
    user, unattributed = session_owner(users)
    return source.but(user=user, unattributed=unattributed)


def user_names(store: Store) -> Iterator[str]:
    """In order, and read only as far as they are asked for."""
    sql = (
        "SELECT user FROM messages WHERE user IS NOT NULL "
        "UNION SELECT user FROM memories WHERE user IS NOT NULL ORDER BY user"
    )
    return (name for (name,) in store.catalog.query(sql))


def list_users(store: Store, names: Sequence[str] | None = None) -> list[UserSummary]:
    """By name: all of them, or those of `names` who exist."""
    query = store.catalog.query
    where, values = ("user IS NOT NULL", []) if names is None else (f"user {IN_LIST}", [json.dumps(names)])
    memories = dict(query(f"SELECT user, sum({ACTIVE}) FROM memories WHERE {where} GROUP BY user", *values))
    sql = f"SELECT user, count(DISTINCT session), max(at) FROM messages WHERE {where} GROUP BY user"
    seen = {user: (sessions, _moment(last)) for user, sessions, last in query(sql, *values)}
    users = []
    for user in sorted(memories.keys() | seen.keys()):
        sessions, last_seen = seen.get(user, (0, None))
        users.append(
            UserSummary(user=user, memories=memories.get(user, 0), sessions=sessions, last_seen=last_seen)
        )
    return users


def list_sessions(store: Store, of_user: str | None = None) -> list[SessionSummary]:
    """The most recently active first."""
    query = store.catalog.query
    where, values = "1", []
    if of_user is not None:
        where, values = "session IN (SELECT session FROM messages WHERE user = ?)", [of_user]
    cited = "SELECT session, count(DISTINCT memory) FROM evidence JOIN memories ON number = memory"
    memories = dict(query(f"{cited} WHERE {ACTIVE} AND {where} GROUP BY session", *values))
    rows = query(
        "SELECT session, json_extract(body, '$.session'), user, count(*), min(at), max(at) "
        f"FROM messages WHERE {where} GROUP BY session ORDER BY max(at) DESC, session",
        *values,
    )
    return [
        SessionSummary(
            session=name,
            user=user,
            messages=messages,
            memories=memories.get(key, 0),
            first_at=_moment(first),
            last_at=_moment(last),
        )
        for key, name, user, messages, first, last in rows
    ]


def describe_store(store: Store) -> StoreSummary:
    memories, sessions, users = store.catalog.query(
        f"SELECT (SELECT count(*) FROM memories WHERE {ACTIVE}), (SELECT count(DISTINCT session) FROM messages), "
        "(SELECT count(*) FROM (SELECT user FROM messages WHERE user IS NOT NULL "
        "UNION SELECT user FROM memories WHERE user IS NOT NULL))"
    ).fetchone()
    return StoreSummary(
        store=store.name,
        sharing=store.sharing,
        memories=memories,
        sessions=sessions,
        users=users,
        **dict(read_retention(store.layout)),
    )


def _moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)
