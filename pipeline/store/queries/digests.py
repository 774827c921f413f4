"""The counts and lists that a summary is made of. `session` is a session's name, or None for the whole store."""

from collections import Counter

from afterturn.contracts.events import Source
from afterturn.contracts.memories import Memory
from afterturn.pipeline.store.catalog import ACTIVE, Catalog
from afterturn.pipeline.store.layout import name_key

_CITES_SESSION = (
    "number IN (SELECT memory FROM evidence WHERE session IN (SELECT session FROM messages WHERE name = ?1))"
)
_ALWAYS = "?1 IS NULL"
"""Stands in for a condition on the session, and uses up its parameter."""


def count_messages_and_sessions(catalog: Catalog, session: str | None) -> tuple[int, int]:
    sql = (
        f"SELECT count(*), count(DISTINCT session) FROM messages WHERE {'name = ?1' if session else _ALWAYS}"
    )
    messages, sessions = catalog.query(sql, session and name_key(session)).fetchone()
    return messages, sessions


def count_active_by_kind(catalog: Catalog, session: str | None) -> Counter[str]:
    sql = f"SELECT kind, count(*) FROM memories WHERE {_active_in(session)} GROUP BY kind"
    return Counter(dict(catalog.query(sql, session and name_key(session)).fetchall()))


def newest_active(catalog: Catalog, session: str | None, kind: str, limit: int) -> list[Memory]:
    where = f"{_active_in(session)} AND kind = ?2 ORDER BY valid_from DESC LIMIT ?3"
    return list(catalog.memories(where, session and name_key(session), kind, limit))


def spoken_messages(catalog: Catalog, session: str) -> list[Source]:
    return catalog.sources("name = ? AND role != 'system' ORDER BY number", name_key(session))


def outcome_scores(catalog: Catalog, session: str) -> list[float]:
    sql = "SELECT json_extract(body, '$.outcome.score') FROM outcomes WHERE name = ? ORDER BY rowid"
    return [score for (score,) in catalog.query(sql, name_key(session)) if score is not None]


def _active_in(session: str | None) -> str:
    return f"{ACTIVE} AND {_CITES_SESSION if session else _ALWAYS}"
