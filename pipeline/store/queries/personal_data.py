"""Finding all that belongs to a user or a session, to export, erase or revert it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from afterturn.contracts.erasure import Target
from afterturn.contracts.events import Source, SourceOutcome
from afterturn.contracts.memories import Evidence, Memory
from afterturn.pipeline.store.catalog import IN_LIST, Catalog
from afterturn.pipeline.store.history_keys import Name
from afterturn.pipeline.store.layout import name_key
from afterturn.pipeline.store.queries.past_records import paths_naming

SessionColumn = Literal["session", "name"]
"""`session` holds the key of one user's session, and `name` that of the session's name, which users may share."""


def items_of_user(catalog: Catalog, user: str) -> list[Source | SourceOutcome]:
    return _items(catalog, "user", user)


def items_of_session_name(catalog: Catalog, session: str) -> list[Source | SourceOutcome]:
    """The messages and outcomes of every user who has a session of this name."""
    return _items(catalog, "name", name_key(session))


def all_messages(catalog: Catalog) -> Iterator[Source]:
    return (Source.model_validate_json(body) for (body,) in catalog.query("SELECT body FROM messages"))


def count_session_messages(catalog: Catalog, column: SessionColumn, key: str) -> int:
    return int(catalog.query(f"SELECT count(*) FROM messages WHERE {column} = ?", key).fetchone()[0])


def session_names(catalog: Catalog, target: Target) -> set[str]:
    """The sessions in which the target's user appears, or all of them if the target is everything."""
    select = "SELECT DISTINCT json_extract(body, '$.session') FROM"
    if target.everything:
        return {name for (name,) in catalog.query(f"{select} messages UNION {select} outcomes")}
    sql = f"""
        {select} messages WHERE user = ?1 UNION {select} outcomes WHERE user = ?1
        UNION {select} messages INDEXED BY messages_by_speaker
        WHERE ?2 AND user IS NULL AND json_extract(body, '$.name') = ?1
    """
    cited = {
        one.session for one in _evidence_naming(catalog, ("user", target.user)) if one.user == target.user
    }
    return cited | {name for (name,) in catalog.query(sql, target.user, target.by_name)}


def users_of_session(catalog: Catalog, session: str) -> set[str]:
    """The users who have a session of this name: at least enough of them to tell one from several."""
    evidence = _evidence_naming(catalog, ("session", session))
    return catalog.session_users(session) | {
        one.user for one in evidence if one.user and one.session == session
    }


def _evidence_naming(catalog: Catalog, name: Name) -> Iterator[Evidence]:
    """Of the memories that may have the name. A store that was cloned from Git has evidence, but no messages."""
    where = "path IN (SELECT value FROM json_each(?) UNION SELECT path FROM uncommitted)"
    for memory in catalog.memories(where, json.dumps([*paths_naming(catalog, [name])])):
        yield from memory.sources


def memories_of_or_citing_user(catalog: Catalog, user: str) -> Iterator[Memory]:
    cites = (
        "SELECT 1 FROM json_each(body, '$.sources') AS cited WHERE json_extract(cited.value, '$.user') = ?1"
    )
    return catalog.memories(f"user = ?1 OR EXISTS ({cites}) ORDER BY number", user)


def memories_citing_sessions(catalog: Catalog, keys: Sequence[str]) -> list[Memory]:
    """Newest first."""
    where = f"number IN (SELECT memory FROM evidence WHERE session {IN_LIST}) ORDER BY valid_from DESC"
    return list(catalog.memories(where, json.dumps(keys)))


def memory_ids_by_path(catalog: Catalog, paths: Iterable[str]) -> dict[str, str]:
    return dict(catalog.query(f"SELECT path, id FROM memories WHERE path {IN_LIST}", json.dumps([*paths])))


def _items(catalog: Catalog, column: str, value: str) -> list[Source | SourceOutcome]:
    """Messages, then outcomes, each in their order of arrival."""
    outcomes = catalog.query(f"SELECT body FROM outcomes WHERE {column} = ? ORDER BY rowid", value)
    return [
        *catalog.sources(f"{column} = ? ORDER BY number", value),
        *(SourceOutcome.model_validate_json(body) for (body,) in outcomes),
    ]
